"""One look at a followed pull request: publishes a result, replies, takes answers, and starts the next round."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from functools import cache, partial

from doggedly.client import arguments, control
from doggedly.client.automation import options_of_next_round
from doggedly.client.errors import TooLate
from doggedly.client.follow_ups import FollowUps, Pushed
from doggedly.client.pull_requests import Connection, as_only_writer, history_of, note_state, publish
from doggedly.client.reader import RunReader
from doggedly.core.forges import feedback
from doggedly.core.forges.text import command_in, marked
from doggedly.core.text import one_line
from doggedly.model.errors import InputError
from doggedly.model.events import PullRequestNoted, RunFollowedUp
from doggedly.model.forges import Comment, Pull
from doggedly.model.payloads.questions import Question
from doggedly.model.views.run import RunView
from doggedly.workspace.user_repo.publishing import Diverged

_MOST_JOBS = 10
Action = Callable[[], Awaitable[object]]


async def look_at_pull_request(reader: RunReader, run: str, env: Mapping[str, str]) -> bool:
    """Says whether there is reason to look again."""
    view = await asyncio.to_thread(reader.view, run)
    if view.pull_request is None and not (view.ended and view.status != "stopped" and view.has_changes):
        return not view.ended

    def look() -> tuple[bool, Action | None]:
        with as_only_writer(reader, run, env) as connection:
            follower = _Follower(reader, run, connection)
            return (True, follower.next_action()) if follower.pull.state == "open" else (False, None)

    is_open, action = await asyncio.to_thread(look)
    if action:
        await action()
    return is_open


def note(reader: RunReader, run: str, key: str, text: str, *, is_warning: bool = False) -> None:
    event = PullRequestNoted(at=datetime.now(UTC), key=key, text=text, is_warning=is_warning)
    reader.store.append(run, {f"noted:{key}": event})


class _Follower:
    def __init__(self, reader: RunReader, run: str, connection: Connection) -> None:
        self._reader, self._run, self._connection = reader, run, connection
        self._forge, self._remote = connection.forge, connection.remote
        self._may_write = cache(self._forge.may_write)
        published = history_of(reader, run).published
        self.pull: Pull = self._forge.pull(published.number) if published else publish(reader, run, connection)
        if published and self.pull.state != published.state:
            note_state(reader, run, self.pull, published.commit, verified=published.verified)

    def next_action(self) -> Action | None:
        """Does the writes that are due. What needs Temporal is returned, to be done outside the lock."""
        view, diverged = self._reader.view(self._run), False
        self._history = history_of(self._reader, self._run)
        published = self._history.published
        assert published
        # A round that failed has nothing to push that passed the final gates.
        if view.status == "succeeded" and (view.commit, view.verified) != (published.commit, published.verified):
            try:
                publish(self._reader, self._run, self._connection)
            except Diverged:
                diverged = True
            else:
                return None  # The forge needs a moment to see the push.
        self._comments = self._forge.comments(self.pull)
        self._me = self._forge.me()
        self._said = feedback.own_markers(self._comments, self._me)
        if not view.ended:
            return next(filter(None, [self._ask(question) for question in view.questions]), None)
        if diverged:
            return self._round([f"pushed/{self.pull.head}"], view, None)
        self._reply(view)
        return self._resolve_conflict(view) or self._work_on_feedback(view)

    def _say(self, key: str, text: str, reply_to: Comment | None = None) -> None:
        if key not in self._history.settled:
            if key not in self._said:
                self._forge.comment(self.pull, marked(text, key), reply_to)
            note(self._reader, self._run, key, f"commented: {one_line(text, 200)}")

    def _ask(self, question: Question) -> Action | None:
        self._say(key := f"question/{question.id}", feedback.question_text(question, self._run))
        if question.secret or (asked := self._said.get(key)) is None:
            return None
        for comment in feedback.unsettled(self._comments, self._history):
            # A tool call runs on the machine of the token's user, so nobody else may allow one.
            trusted = comment.author.name == self._me.name or question.key != "permission"
            said = feedback.answer_in(comment, question) if trusted and comment.at >= asked.at else None
            if said and self._may_write(comment.author):
                try:
                    typed = arguments.typed_answer(*said, question.id, comment.author.name, comment.key)
                    arguments.answer_to(self._run, question, typed)
                except InputError as error:
                    self._say(f"refused/{comment.key}", f"That is no answer to the open question: {error}", comment)
                    continue
                return partial(_unless_late, partial(control.answer, self._reader, self._run, typed, None))
        return None

    def _reply(self, view: RunView) -> None:
        latest = self._reader.store.latest(self._run, "run.followed_up", 1)
        text = feedback.outcome_text(view, next((it.commit for it in latest if isinstance(it, RunFollowedUp)), None))
        by_key = {comment.key: comment for comment in self._comments}
        for number, keys in enumerate(self._history.rounds):
            if f"round/{number}" in self._history.settled:
                continue
            threads = {by_key[key].thread: by_key[key] for key in keys if key in by_key and by_key[key].thread}
            for comment in threads.values():
                self._say(f"reply/{number}/{comment.key}", text, comment)
            if others := [key for key in keys if key not in by_key or not by_key[key].thread]:
                self._say(f"reply/{number}", f"{feedback.subject_of(others)}: {text}")
            note(self._reader, self._run, f"round/{number}", "")

    def _resolve_conflict(self, view: RunView) -> Action | None:
        """Some forges say the same of a draft, so git has the last word."""
        if not (self.pull.may_conflict and view.branch):
            return None
        base, tip = self._remote.fetch(self.pull.base), self._remote.fetch(view.branch)
        return self._round([f"base/{base}"], view, None) if base and tip and self._remote.conflicts(tip, base) else None

    def _work_on_feedback(self, view: RunView) -> Action | None:
        history, pull = self._history, self.pull
        comments = self._comments_to_work_on()[: feedback.MOST_IN_A_ROUND]
        jobs = {feedback.job_key(pull.head, job): job for job in self._forge.failed_jobs(pull.head)}
        jobs = {key: job for key, job in jobs.items() if key not in history.settled}
        on_base = {job.name for job in self._forge.failed_jobs(pull.base)} if jobs else set()
        for key in [key for key, job in jobs.items() if job.name in on_base]:
            name = one_line(jobs.pop(key).name, 200)
            self._say(
                f"on-base/{key.split('/', 2)[2]}", f"The job {name} fails on {pull.base} too, so it is left alone."
            )
        if not (comments or jobs):
            return None
        chosen = dict(list(jobs.items())[:_MOST_JOBS])

        def prompt() -> str:
            return feedback.work_prompt(comments, [(job, self._forge.log_of(job)) for job in chosen.values()])

        return self._round([*(each.key for each in comments), *chosen], view, prompt)

    def _comments_to_work_on(self) -> list[Comment]:
        history = self._history
        wanted = [each for each in feedback.unsettled(self._comments, history) if feedback.asks_for_work(each, history)]
        wanted = [each for each in wanted if self._may_write(each.author)]
        if not any(comment.thread for comment in wanted) or "cap" in history.settled:
            return wanted
        resolved = self._forge.resolved_threads(self.pull, self._comments)
        dropped = [each for each in wanted if each.thread in resolved and command_in(each.body) is None]
        for comment in dropped:
            note(self._reader, self._run, comment.key, "")
        return [each for each in wanted if each not in dropped]

    def _round(self, keys: list[str], view: RunView, prompt: Callable[[], str] | None) -> Action | None:
        """Without a prompt it is an update."""
        if self._history.settled.issuperset(keys):
            return None
        if len(self._history.rounds) >= (most := self._connection.spec.max_rounds):
            self._say(
                "cap", f"This has had its {most} rounds of work. Its owner can go on: `doggedly continue {view.id}`"
            )
            return None
        published, tip = self._history.published, self._remote.fetch(view.branch or "")
        assert published
        pushed = Pushed(tip, has_all=published.commit == view.commit) if tip and tip != published.commit else None
        options = options_of_next_round(self._reader, self._run)
        follow_ups = FollowUps(self._reader, self._run, options, self._connection.env, keys, pushed)
        if prompt:
            return partial(follow_ups.carry_on, prompt())
        self._remote.fetch(self.pull.base)
        return partial(follow_ups.update, self._remote.tracking_ref(self.pull.base))


async def _unless_late(action: Action) -> None:
    try:
        await action()
    except TooLate:
        return
