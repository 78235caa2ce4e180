"""Question ids, what choices mean, and which answers count."""

import hashlib
import json
import re

from doggedly.model.payloads.questions import Answer, Question

_MEANINGS = {
    "approve": "accept the work as it stands",
    "allow_failing": "let the tests that failed before the run go on failing, and stay verified",
    "modify": "try again with your advice",
    "re_decompose": "plan the goal anew",
    "retry": "try again",
    "raise": "raise the limit and go on",
    "continue": "go on",
    "abort": "end the run as failed",
}
_MEANINGS_BY_KEY = {
    "permission": {"approve": "let this one call run", "deny": "refuse it, and the agent goes on"},
    "review": {"approve": "accept the work, with these as caveats", "modify": "have them done, with your advice"},
    "changes": {"approve": "accept them, and end verified", "modify": "send them back with your advice"},
    "plan": {"approve": "work to this plan", "modify": "plan again with your advice"},
}
OVERRIDE_WARNING = "This work has failed. If you approve it, the run will not be verified."


def meaning(question: Question, choice: str) -> str:
    if question.open_ended or question.descriptions:
        return " ".join(question.descriptions.get(choice, "").split())
    if choice == "approve" and is_about_failed_work(question):
        return "accept the failed work; the run will not be verified"
    return (_MEANINGS | _MEANINGS_BY_KEY.get(question.key, {})).get(choice, "")


def is_about_failed_work(question: Question) -> bool:
    """Whether `approve` would override the gates. Only a stuck goal's question has the goal as its key."""
    return question.key == question.goal and "approve" in question.choices and not question.open_ended


def notes_on(question: Question) -> list[str]:
    """What to know before choosing, for a view that has no room beside each choice."""
    notes = [f"{choice}: {meaning(question, choice)}" for choice in question.descriptions]
    if question.multiple:
        notes.append("Several may be chosen. Separate them with commas.")
    return [*notes, OVERRIDE_WARNING] if is_about_failed_work(question) else notes


def question_id(visit: int, question: Question, tree: str | None) -> str:
    """A reset in Temporal sends old answers again, and the id's second half tells which question each was for.

    That half holds the `tree` of the question's commit, as work that is merged anew has the same files in another
    commit. It leaves out the text of a goal's own question, which quotes checks that are run anew.
    """
    text = "" if question.key == question.goal else question.text
    subject = [question.key, question.goal, tree or question.commit, text]
    return f"q{visit}-{hashlib.sha256(json.dumps(subject).encode()).hexdigest()[:6]}"


def is_ahead(answer: Answer, asked: int) -> bool:
    """Whether it names a later question than the `asked` so far."""
    found = re.fullmatch(r"q([0-9]{1,9})-\w+", answer.question)
    return found is not None and int(found[1]) > asked


def take_resent(resent: list[Answer], question: Question) -> list[Answer]:
    """Uses up the answers that this question had before a reset, when it may have had another number."""
    subject = question.id.partition("-")[2]
    former = next((answer.question for answer in resent if answer.question.partition("-")[2] == subject), None)
    taken = [answer.model_copy(update={"question": question.id}) for answer in resent if answer.question == former]
    resent[:] = [answer for answer in resent if answer.question != former]
    return taken


def chosen(question: Question, choice: str) -> str | None:
    """The answer in the question's own spelling, or None if it fits no choice or several."""
    if question.secret:
        return choice if choice == f"${question.secret_variable}" else None
    if not question.choices or choice in question.choices:
        return choice
    alike = [known for known in question.choices if known.strip().casefold() == choice.strip().casefold()]
    return alike[0] if len(alike) == 1 else choice if question.open_ended and choice.strip() else None


def take_given(given: dict[str, str | list[str]], key: str) -> str | None:
    """Uses up the next answer that `--answers` holds for a key."""
    entry = given.pop(key, [])
    answers = [entry] if isinstance(entry, str) else entry
    if answers[1:]:
        given[key] = answers[1:]
    return answers[0] if answers else None
