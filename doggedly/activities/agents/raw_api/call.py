"""Makes the call, and reads its answer or its failure as an ending."""

import asyncio
import json
import time
import uuid
from contextlib import suppress

import anthropic
import httpx2
from anthropic.types import Message

from doggedly.activities.agents.common.endings import BY_STATUS, provider_failure
from doggedly.activities.agents.common.limits import MAX_TEXT_CHARS, clip, clip_content
from doggedly.activities.agents.common.prices import price
from doggedly.activities.agents.common.submit_tool import is_wrapped
from doggedly.activities.agents.protocol import Runtime, Session
from doggedly.activities.agents.raw_api import request
from doggedly.model.agents import Ending, Step, Usage

API = "https://api.anthropic.com"


async def call(session: Session, runtime: Runtime) -> Ending:
    extra = request.settings(session.spec)
    message: Message | None = None
    try:
        async with (
            await asyncio.to_thread(_client, session) as client,
            client.messages.stream(**request.body(session, extra)) as stream,
        ):
            async for _ in stream:
                message = stream.current_message_snapshot
                runtime.alive()
    except anthropic.APIStatusError as error:
        return _refused(error)
    except (anthropic.APIConnectionError, httpx2.TransportError) as error:
        return Ending(kind="unavailable", detail=f"The connection to the API failed: {error}")
    finally:
        if message:  # An answer that was cut off is paid for too.
            _charge(message, extra, runtime)
    if message is None or message.stop_reason is None:
        return Ending(kind="unavailable", detail="The model's answer was cut off.")
    return _answered(message, session, runtime)


def _client(session: Session) -> anthropic.AsyncAnthropic:
    """The key and the address are the session's, never the worker's. The runtime does the retrying."""
    key = session.env.get("ANTHROPIC_API_KEY") or None
    return anthropic.AsyncAnthropic(
        api_key=key,
        auth_token=None if key else session.env["ANTHROPIC_AUTH_TOKEN"],
        base_url=session.env.get("ANTHROPIC_BASE_URL") or API,
        max_retries=0,
    )


def _charge(message: Message, extra: request.RawExtra, runtime: Runtime) -> None:
    usage = Usage(
        input_tokens=message.usage.input_tokens,
        output_tokens=message.usage.output_tokens,
        cache_read_tokens=message.usage.cache_read_input_tokens or 0,
        cache_write_tokens=message.usage.cache_creation_input_tokens or 0,
    )
    usage.usd = price(message.model, usage, extra.prices)
    runtime.usage(uuid.uuid4().hex, usage, model=message.model)


def _answered(message: Message, session: Session, runtime: Runtime) -> Ending:
    whole = "".join(block.text for block in message.content if block.type == "text")
    text = clip(whole, MAX_TEXT_CHARS)
    runtime.step(Step(type="thought", content=clip_content({"text": whole})))
    if message.stop_reason == "max_tokens":
        return Ending(kind="errored", text=text, detail="The answer is longer than agent.extra.max_tokens allows.")
    if message.stop_reason not in ("end_turn", "stop_sequence"):
        return Ending(kind="errored", text=text, detail=f"The model stopped early: {message.stop_reason}.")
    if session.schema is not None:
        try:
            value = json.loads(whole.strip().removeprefix("```json").strip("`"))
        except (ValueError, RecursionError):
            value = whole
        if is_wrapped(session.schema) and isinstance(value, dict) and list(value) == ["value"]:
            value = value["value"]
        if refusal := runtime.submit(value):
            runtime.step(Step(type="error", content={"error": f"The submitted result was refused: {refusal}"}))
    return Ending(text=text)


def _refused(error: anthropic.APIStatusError) -> Ending:
    status = error.status_code
    kind = BY_STATUS.get(status) or ("context_full" if "prompt is too long" in error.message else None)
    # An error in the middle of a stream has that stream's 200.
    ending = provider_failure(kind or ("errored" if 400 <= status < 500 else "unavailable"), str(error))
    if ending.kind == "rate_limited":
        with suppress(KeyError, ValueError):
            ending.resets_at = time.time() + int(error.response.headers["retry-after"])
    return ending
