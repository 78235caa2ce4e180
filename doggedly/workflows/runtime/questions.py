"""The run's open questions and their answers, through continue-as-new and resets."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError
from temporalio import workflow

from doggedly.core.answers import chosen, is_ahead, question_id, take_given, take_resent
from doggedly.model.events import QuestionAnswered, QuestionAsked, QuestionClosed
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.run import RunState
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter

NOT_NEEDED = "it is no longer needed"


class Questions:
    """Owns `open_questions`, `early_answers`, `asked` and `decided` of the run's state, and the `--answers`."""

    def __init__(self, state: RunState, given: dict[str, str | list[str]], events: WorkflowEventWriter) -> None:
        self._state = state
        self._given = given
        self._events = events
        self._carried = list(state.open_questions)
        """Open since before continue-as-new, and not yet asked again."""
        self._was_reset = False
        self._resent: list[Answer] = []
        """Answers that came before their questions. They count after a reset, which sends all of them at once."""

    @property
    def has_carried(self) -> bool:
        return bool(self._carried)

    def waiting(self) -> list[Question]:
        answered = {answer.question for answer in self._state.early_answers}
        return [question for question in self._state.open_questions if question.id not in answered]

    def answer_to(self, question: Question) -> Answer | None:
        return next((answer for answer in self._state.early_answers if answer.question == question.id), None)

    def reclaim(self, question: Question) -> Question | None:
        """The same question, if it has been open since before continue-as-new."""
        for carried in self._carried:
            if (carried.key, carried.commit, carried.goal) != (question.key, question.commit, question.goal):
                continue
            same_words = (carried.text, carried.choices) == (question.text, question.choices)
            if same_words or not patches.matches_questions_by_text():
                self._carried.remove(carried)
                return carried
        return None

    def open(self, question: Question, tree: str | None) -> None:
        """Gives the question its id, and applies any answer that is there already."""
        self._state.asked += 1
        question.id = question_id(self._state.asked, question, tree)
        self._state.open_questions.append(question)
        self._events.emit(QuestionAsked(at=workflow.now(), question=question))
        if self._was_reset:
            for answer in take_resent(self._resent, question):
                self.receive(answer)
        self.apply_given(question)

    def receive(self, payload: Any) -> None:
        """Takes an `answer` signal. The first valid answer wins, and any other changes nothing."""
        try:
            answer = Answer.model_validate(payload)
        except ValidationError:
            return
        question = next((question for question in self.waiting() if question.id == answer.question), None)
        if question and (choice := chosen(question, answer.choice)) is not None:
            answer.choice = choice
            answer.text = None if question.secret else answer.text
            self._state.early_answers.append(answer)
            self._events.emit(QuestionAnswered(at=workflow.now(), answer=answer))
        elif is_ahead(answer, self._state.asked):
            self._resent.append(answer)

    def take_answer(self, question: Question, once: str | None) -> Answer | None:
        """Closes the question if it has an answer. Under the name `once`, any but `abort` is remembered."""
        if answer := self.answer_to(question):
            self._remove(question)
            if once and answer.choice != "abort":
                self._state.decided[once] = answer
        return answer

    def close(self, question: Question, reason: str) -> None:
        self._remove(question)
        self._events.emit(QuestionClosed(at=workflow.now(), question=question.id, reason=reason))

    def close_carried(self) -> None:
        while self._carried:
            self.close(self._carried.pop(0), NOT_NEEDED)

    def drop_all(self) -> None:
        """For the start and the end of a run, whose events close every question in the views."""
        self._state.open_questions = []
        self._state.early_answers = []
        self._carried = []

    def note_reset(self) -> None:
        self._was_reset = True

    def has_given(self, key: str) -> bool:
        return bool(self._given.get(key))

    def add_given(self, answers: Mapping[str, str | list[str]]) -> None:
        self._given.update(answers)

    def apply_given(self, question: Question) -> None:
        """Answers an open question from `--answers`, if that has its key."""
        if (given := take_given(self._given, question.key)) is None:
            return
        if chosen(question, given) is not None:
            self.receive(Answer(question=question.id, choice=given, via="--answers"))
        else:
            fault = "cannot answer a secret question" if question.secret else f"gives {given!r}, which is not a choice"
            self._events.log(f"--answers for {question.key} {fault}.", "warning")

    def remembered(self, once: str | None) -> Answer | None:
        return self._state.decided.get(once) if once else None

    def forget_answers(self) -> None:
        self._state.decided = {}

    @contextmanager
    def forgetting_new_answers(self) -> Iterator[None]:
        """Forgets the answers of a block that completes. One that fails may be begun again, and keeps them."""
        before = set(self._state.decided)
        yield
        self._state.decided = {name: answer for name, answer in self._state.decided.items() if name in before}

    def _remove(self, question: Question) -> None:
        self._state.open_questions.remove(question)
        self._state.early_answers = [each for each in self._state.early_answers if each.question != question.id]
