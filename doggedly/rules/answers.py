"""Question ids, what choices mean, and which answers count."""

import hashlib

from doggedly.model.questions import Question

_MEANINGS = {
    "approve": "accept the work as it stands",
    "modify": "try again with your advice",
    "re_decompose": "plan the goal anew",
    "retry": "try again",
    "raise": "raise the limit and go on",
    "continue": "go on",
    "abort": "end the run as failed",
}
_MEANINGS_BY_KEY = {
    "permission": {"approve": "let this one call run", "deny": "refuse it, and the agent goes on"},
    "plan": {"approve": "work to this plan", "modify": "plan again with your advice"},
}


def meaning(question: Question, choice: str) -> str:
    return "" if question.open_ended else (_MEANINGS | _MEANINGS_BY_KEY.get(question.key, {})).get(choice, "")


def question_id(visit: int, key: str, commit: str | None) -> str:
    """A reset in Temporal sends old answers again. With the commit in the id, they cannot fit a newer question."""
    return f"q{visit}-{hashlib.sha256(f'{key} {commit}'.encode()).hexdigest()[:6]}"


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
