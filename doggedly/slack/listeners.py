"""What the bot does about a click, a form and the slash command."""

import html
import json
import re
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from doggedly.client.async_client import AsyncClient
from doggedly.client.errors import TooLate
from doggedly.client.listed_repos import ListedRepos
from doggedly.model.errors import DoggedlyError, InputError
from doggedly.model.payloads.questions import Question
from doggedly.views.notifications import how_to_answer
from doggedly.views.slack import status as slack_status
from doggedly.views.slack.blocks import ACTION, Json, form, note, takes_text


class Listeners:
    """Bolt's listeners. They update no message: the follower does, from the events that say whose answer won."""

    def __init__(self, runs: AsyncClient, approvers: Collection[str], repos: ListedRepos) -> None:
        self._runs, self._approvers, self._repos = runs, approvers, repos

    def attach(self, app: AsyncApp) -> None:
        app.action(re.compile(rf"^{ACTION}-\d+$"))(self.clicked)
        app.view(ACTION)(self.submitted)
        app.command(re.compile(".*"))(self.command)

    async def clicked(self, ack: AsyncAck, body: Json, action: Json, client: AsyncWebClient) -> None:
        await ack()
        (run, id), channel = action["block_id"].split(), body["channel"]["id"]
        async with _reporting_errors(client, channel, body["user"]["id"]):
            question = await self._question(body["user"], run, id)
            choice = question.choices[int(action["value"])] if question.choices else ""
            if takes_text(choice):
                state = {"run": run, "question": id, "choice": choice, "channel": channel}
                await client.views_open(trigger_id=body["trigger_id"], view=form(question, choice, state))
            else:
                await self._answer(body["user"], run, id, choice, None)

    async def submitted(self, ack: AsyncAck, body: Json, view: Json, client: AsyncWebClient) -> None:
        state = json.loads(view["private_metadata"])
        run = state["run"]
        id = state["question"]
        choice = state["choice"]
        text = (view["state"]["values"][ACTION][ACTION].get("value") or "").strip()
        try:
            await self._question(body["user"], run, id)
            if not text and choice != "raise":
                raise InputError("Write something first.")
        except DoggedlyError as error:
            await ack(response_action="errors", errors={ACTION: str(error)})
            return
        await ack()
        async with _reporting_errors(client, state["channel"], body["user"]["id"]):
            await self._answer(body["user"], run, id, choice or text, text if choice else None)

    async def command(self, ack: AsyncAck, command: Json, client: AsyncWebClient) -> None:
        first, *rest = command.get("text", "").split(maxsplit=3) or [""]
        if first.lower() != "run":
            await self._status(ack, command)
            return
        try:
            self._require_approver(command["user_id"])
            if len(rest) < 2:
                offers = [f"{name}: {', '.join(tasks)}" for name, tasks in self._repos.tasks().items()]
                raise InputError("\n".join(["Write: run REPOSITORY TASK, and then a prompt if it needs one.", *offers]))
        except DoggedlyError as error:
            await ack(**note(str(error)))
            return
        await ack()  # Slack waits only three seconds for this.
        channel, user = command["channel_id"], command["user_id"]
        async with _reporting_errors(client, channel, user):
            run = await self._repos.start(self._runs, rest[0], rest[1], html.unescape("".join(rest[2:])))
            await client.chat_postEphemeral(channel=channel, user=user, **note(f"Started {run.id}."))

    async def _status(self, ack: AsyncAck, command: Json) -> None:
        words = command.get("text", "").split()
        words = words[1:] if words and words[0].lower() == "status" else words
        try:
            self._require_approver(command["user_id"])
            if words:
                reply = slack_status.one_run(await (await self._runs.get(words[0])).view())
            else:
                reply = slack_status.latest_runs(await self._runs.list(slack_status.LISTED))
        except DoggedlyError as error:
            reply = note(str(error))
        await ack(**reply)

    def _require_approver(self, user: str) -> None:
        if user not in self._approvers:
            raise InputError(f"You are not an approver. Whoever runs the bot can add you with --approver {user}")

    async def _question(self, user: Json, run: str, id: str) -> Question:
        self._require_approver(user["id"])
        view = await (await self._runs.get(run)).view()
        question = next((question for question in view.questions if question.id == id), None)
        if question is None:
            raise TooLate("This question is no longer open. Your answer changes nothing.")
        if question.secret:
            raise InputError(how_to_answer(run, question))
        return question

    async def _answer(self, user: Json, run: str, id: str, choice: str, text: str | None) -> None:
        by = f"{user['username']} ({user['id']})" if user.get("username") else user["id"]
        await (await self._runs.get(run)).answer(choice, text, question=id, by=by, via="slack")


@asynccontextmanager
async def _reporting_errors(client: AsyncWebClient, channel: str, user: str) -> AsyncIterator[None]:
    """Shows an error to that one person."""
    try:
        yield
    except DoggedlyError as error:
        await client.chat_postEphemeral(channel=channel, user=user, **note(str(error)))
