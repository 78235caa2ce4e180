"""Any program as an agent: it gets a prompt and prints lines."""

import asyncio
import errno
import json
import shlex
import shutil
import signal
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from doggedly.activities.agents.common.limits import MAX_TEXT_CHARS, clip
from doggedly.activities.agents.common.program import run_child
from doggedly.activities.agents.common.settings import existing, read_extra
from doggedly.activities.agents.custom import lines
from doggedly.activities.agents.protocol import CAPABILITIES, Diagnosis, Runtime, Session
from doggedly.activities.environments.venue import Needs, named_files
from doggedly.model.agents import AgentSpec, Ending, Step, Usage
from doggedly.model.base import ConfigModel
from doggedly.model.errors import SetupError
from doggedly.workspace import files

STDERR_TAIL_BYTES = 4000
_SCRIPT_HINT = " A script needs a #! line that names an installed program, and LF line endings."


class CustomExtra(ConfigModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: list[str] = Field(min_length=1)
    """The program and its arguments. A string is split as a shell would, but no shell runs it."""
    args: list[str] = []
    """Arguments that follow the command, and the prompt if that is one."""
    env: dict[str, str] = {}
    timeout: float = Field(default=1800, gt=0)
    """Seconds."""
    context_window: int | None = Field(default=None, gt=0)
    """Tokens. With it, the usage lines tell when the context is full."""
    subagent: str | None = None
    prompt_mode: Literal["stdin", "arg", "env", "file"] = "stdin"
    output_format: Literal["text", "jsonl"] = "text"

    @field_validator("command", "args", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("prompt_mode", "output_format", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("env")
    @classmethod
    def _not_ours(cls, env: dict[str, str]) -> dict[str, str]:
        for name in env:
            if name.startswith("DOGGEDLY_"):
                raise ValueError(f"{name} is in the runtime's own namespace. Choose another name.")
        return env


class Custom:
    capabilities = frozenset(CAPABILITIES) - {"read_only", "resume", "key_refused", "server_error", "cut_stream"}
    """What the line protocol lets a program do."""
    report_instruction = 'Print it to standard output as one line of JSON, {"type": "report", "content": {FIELDS}}.'

    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        return Diagnosis(login="not needed")

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        extra = read_extra(CustomExtra, spec)
        program = Path(extra.command[0]).expanduser()
        if "/" in extra.command[0] and (folder / program).is_file():
            extra.command[0] = str(folder.absolute() / program)
        mcp = spec.mcp_config_path and existing("agent.mcp_config_path", spec.mcp_config_path, folder)
        return spec.model_copy(update={"extra": extra.model_dump(exclude_unset=True), "mcp_config_path": mcp})

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        extra = read_extra(CustomExtra, spec)
        program = extra.command[0]
        if "/" not in program:
            path = {**env, **extra.env}.get("PATH")
            if not shutil.which(program, path=path):
                raise SetupError(
                    f"The agent's command {program!r} is not on PATH. Install it, or give its path (./{program}) "
                    "in agent.extra.command."
                )
        elif not (found := _in_repository(program, cwd)).is_file():
            raise SetupError(
                f"The agent's command {program!r} is neither beside the task file nor in the repository's commit. "
                "Correct agent.extra.command."
            )
        elif not shutil.which(found):
            raise SetupError(f"The agent's command is not executable. Run: chmod +x {shlex.quote(program)}")

    def needs(self, spec: AgentSpec) -> Needs:
        extra = read_extra(CustomExtra, spec)
        words = (*extra.command, *extra.args, spec.mcp_config_path or "")
        found = 'PATH=${1:-$PATH}; [ -x "$(command -v "$0")" ] || { echo "$0 is missing or not executable"; exit 1; }'
        return Needs(
            files=named_files(words), trial=["/bin/sh", "-c", found, extra.command[0], extra.env.get("PATH", "")]
        )

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        extra = read_extra(CustomExtra, session.spec)
        env = {**session.env, **extra.env, **_variables(session, extra)}
        if "/" in (program := extra.command[0]) and not (session.cwd / program).exists():
            extra.command[0] = str(_in_repository(program, session.cwd))
        argv = [*extra.command, *([session.prompt] if extra.prompt_mode == "arg" else []), *extra.args]
        stdin = session.prompt.encode() if extra.prompt_mode == "stdin" else b""
        steers = Path(env["DOGGEDLY_STEER_FILE"])
        output = _Output(runtime, extra, session, steers)
        steering = asyncio.create_task(_append_steers(runtime, steers))
        replying = asyncio.create_task(_reply(runtime, output.requests, Path(env["DOGGEDLY_REPLY_FILE"])))

        async def work() -> int | None:
            launch = session.launch(argv, env)
            code = await run_child(
                launch.argv, session.cwd, launch.env, stdin, output.stdout, output.stderr, extra.timeout
            )
            return 128 - code if session.venue.confined and code and 128 < code < 128 + signal.NSIG else code

        child = asyncio.create_task(work())
        try:
            await asyncio.wait([child, replying], return_when=asyncio.FIRST_COMPLETED)
            if replying.done():
                return replying.result()
            ending = output.ending(child.result(), extra.timeout)
            said = f"{ending.text}\n{output.stderr_tail}".strip()
            if await asyncio.to_thread(session.venue.refusals, said):  # No step has shown it to the runtime yet.
                runtime.step(lines.error(said[-STDERR_TAIL_BYTES:]))
            if f"execvp {argv[0]}: " in ending.detail:  # A sandbox's words for a program that does not start.
                ending.detail += _SCRIPT_HINT
            return ending
        except (OSError, ValueError) as error:
            return Ending(kind="errored", detail=_cannot_start(error, session.prompt, extra))
        finally:
            for task in (child, replying, steering):
                task.cancel()
            await asyncio.gather(child, replying, steering, return_exceptions=True)


def _in_repository(program: str, cwd: Path) -> Path:
    """A relative path starts at the working folder, or else at the top of the lane."""
    top = next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), cwd)
    return cwd / program if (cwd / program).exists() else top / program


def _variables(session: Session, extra: CustomExtra) -> dict[str, str]:
    """Writes the session's files and names them. A value that does not apply is empty, so none is inherited."""

    def file(name: str, text: str) -> Path:
        with files.create(session.scratch / name) as created:
            created.write(text.encode())
        return session.scratch / name

    spec = session.spec
    session.scratch.mkdir(parents=True, exist_ok=True)
    shared = {
        "WORKSPACE": session.top,
        "MODEL": spec.model,
        "SESSION_ID": session.id,
        "PROMPT": session.prompt if extra.prompt_mode == "env" else None,
        "PROMPT_FILE": file("prompt.txt", session.prompt),
    }
    ours = {
        "RUN_ID": session.run_id,
        "ROLE": session.role,
        "GOAL_ID": session.goal,
        "ATTEMPT": session.attempt,
        "HANDOFF_DIR": session.handoff_dir,
        "SCHEMA_FILE": None if session.schema is None else file("schema.json", json.dumps(session.schema)),
        "STEER_FILE": file("steers.jsonl", ""),
        "REPLY_FILE": file("replies.jsonl", ""),
        "STATE": session.state,
        "ACCESS": session.access,
        "USD_LEFT": session.usd_left,
        "ALLOWED_TOOLS": None if spec.allowed_tools is None else json.dumps(spec.allowed_tools),
        "THINKING_BUDGET": spec.thinking_budget,
        "REASONING_EFFORT": spec.reasoning_effort,
        "SUBAGENT": extra.subagent,
        "MCP_CONFIG": spec.mcp_config_path,
    }
    return {
        f"{prefix}_{name}": "" if value is None else str(value)
        for prefix, values in (("HORIZONX", shared), ("DOGGEDLY", shared | ours))
        for name, value in values.items()
    }


def _cannot_start(error: OSError | ValueError, prompt: str, extra: CustomExtra) -> str:
    too_long = isinstance(error, OSError) and error.errno == errno.E2BIG
    if extra.prompt_mode in ("arg", "env") and (too_long or "\0" in prompt):
        problem = f"is too long ({len(prompt.encode()):,} bytes)" if too_long else "holds a NUL character"
        return f"The prompt {problem} for prompt_mode {extra.prompt_mode}. Use prompt_mode stdin or file."
    script = isinstance(error, OSError) and error.errno in (errno.ENOEXEC, errno.ENOENT)
    return f"Could not run {extra.command[0]}: {error}.{_SCRIPT_HINT if script else ''}"


async def _append_steers(runtime: Runtime, path: Path) -> None:
    while True:
        _append(path, {"text": await runtime.next_steer()})


def _append(path: Path, message: dict[str, Any]) -> None:
    files.append(path, f"{json.dumps(message)}\n".encode())


async def _reply(runtime: Runtime, requests: asyncio.Queue[lines.Request], path: Path) -> Ending:
    """Appends one line for each request. Returns when one must wait for a person."""
    deferred = Ending(kind="deferred", detail="A request waits for a decision.")
    while True:
        request, call = await requests.get(), uuid.uuid4().hex
        reply: dict[str, Any]
        if isinstance(request, lines.Permit):
            permission = await runtime.permit(request.tool, request.arguments, call)
            if permission.decision == "defer":
                return deferred
            reply = {"allow": permission.decision == "allow", "reason": permission.reason}
        elif isinstance(request, lines.Ask):
            answer = await runtime.ask(
                request.text, request.choices, call, **request.model_dump(exclude={"text", "choices"})
            )
            if answer is None:
                return deferred
            reply = {"answer": answer}
        else:
            runtime.step(lines.error(request.problem))
            reply = {"allow": False, "reason": request.problem}
        _append(path, reply)


class _Output:
    """Passes what the program prints to the runtime, and keeps what the ending needs."""

    def __init__(self, runtime: Runtime, extra: CustomExtra, session: Session, steers: Path) -> None:
        self._runtime = runtime
        self._jsonl = extra.output_format == "jsonl"
        self._model = session.spec.model
        self._parse_text = lines.parse_text_or_report if session.reports else lines.parse_text
        self._steers = steers
        self._window = extra.context_window
        self._splitter = lines.LineSplitter()
        self.requests: asyncio.Queue[lines.Request] = asyncio.Queue()
        self._text = ""
        self._submitted_text: str | None = None
        self._stdout = bytearray()
        self._stdout_dropped = False
        self._stderr = b""
        self._limit: lines.RateLimited | None = None

    def stdout(self, chunk: bytes) -> None:
        self._runtime.alive()
        if not self._jsonl:
            self._stdout += chunk
            self._stdout_dropped |= len(self._stdout) > MAX_TEXT_CHARS
            del self._stdout[:-MAX_TEXT_CHARS]
        for line in self._splitter.feed(chunk):
            self._line(line)

    def stderr(self, chunk: bytes) -> None:
        self._runtime.alive()
        self._stderr = (self._stderr + chunk)[-STDERR_TAIL_BYTES:]

    @property
    def stderr_tail(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    def ending(self, code: int | None, timeout: float) -> Ending:
        self._line(self._splitter.end())
        text, tail = self._final_text(), self.stderr_tail
        if self._limit:
            detail = "The agent reported a rate limit."
            return Ending(kind="rate_limited", text=text, detail=detail, resets_at=self._limit.resets_at)
        if code is None:
            return Ending(kind="timeout", text=text, detail=f"The agent ran past agent.extra.timeout ({timeout:g} s).")
        if code < 0:
            return Ending(kind="crashed", text=text, detail=f"The agent was killed by signal {-code}.\n{tail}".strip())
        if code > 0:
            return Ending(kind="errored", text=text, detail=f"The agent exited with code {code}.\n{tail}".strip())
        return Ending(text=text)

    def _final_text(self) -> str:
        if self._jsonl:
            return clip(self._text if self._submitted_text is None else self._submitted_text, MAX_TEXT_CHARS)
        text = self._stdout.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
        return f"[earlier output left out]\n{text}" if self._stdout_dropped else text

    def _line(self, raw: bytes | None) -> None:
        if raw is None:
            self._runtime.step(lines.error(f"A line of over {lines.MAX_LINE_BYTES // 2**20} MiB was not read."))
            return
        line = raw.decode(errors="replace").removeprefix("\ufeff").removesuffix("\r")
        for report in lines.parse_jsonl(line) if self._jsonl else self._parse_text(line):
            self._report(report)

    def _report(self, report: lines.Report) -> None:
        match report:
            case lines.Said(step, text):
                self._text = text
                self._runtime.step(step)
            case Step():
                self._runtime.step(report)
            case Usage():
                self._runtime.usage(uuid.uuid4().hex, report, model=self._model, context_window=self._window)
            case lines.Permit() | lines.Ask() | lines.Unreadable():
                self.requests.put_nowait(report)
            case lines.RateLimited():
                self._limit = report
            case lines.Reported(value):
                if refusal := self._runtime.report(value):
                    self._runtime.step(lines.error(text := f"The report was refused: {refusal}"))
                    _append(self._steers, {"text": text})
            case lines.Submitted(value):
                self._submitted_text = value if isinstance(value, str) else None
                if refusal := self._runtime.submit(value):
                    self._runtime.step(lines.error(f"The submitted result was refused: {refusal}"))
