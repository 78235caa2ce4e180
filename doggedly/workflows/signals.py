"""Takes the signals by which a person steers, pauses and resumes a run. A malformed one changes nothing."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import ValidationError
from temporalio import workflow

from doggedly.core.sessions import budget
from doggedly.model.events import Notice, OrderGiven
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.signals import Order, OrderKind
from doggedly.model.task.limits import BudgetThreshold, Resources, Total
from doggedly.workflows.primitives import questions
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.runtime.notifications import announce

KINDS: tuple[OrderKind, ...] = get_args(OrderKind)


def receive(kernel: Kernel, kind: OrderKind, payload: Any) -> None:
    try:
        order = Order.model_validate({"text": payload} if isinstance(payload, str) else payload or {})
    except ValidationError:
        return
    if kind == "steer" and not order.text.strip():
        return
    kernel.emit(OrderGiven(at=workflow.now(), kind=kind, text=order.text, session=order.session, by=order.by))
    if kind in ("pause", "resume"):
        kernel.saved.paused = kind == "pause"
    if kind == "resume":
        set_limits(kernel, order.limits)
        kernel.launch.answers |= order.answers
        for question in questions.waiting_questions(kernel):
            if question.key == "budget" and kernel.mark and budget.lifted(kernel.mark, kernel.resources):
                questions.receive(kernel, Answer(question=question.id, choice="raise", by=order.by, via="resume"))
            else:
                questions.apply_given(kernel, question)


def set_limits(kernel: Kernel, limits: Mapping[Total, float]) -> None:
    for total, limit in limits.items():
        key = budget.KEYS[total]
        try:
            kernel.saved.resources = Resources.model_validate(kernel.resources.model_dump() | {key: limit})
        except ValidationError:
            kernel.emit(Notice(at=workflow.now(), level="warning", text=f"{key} cannot be {limit:g}."))
        else:
            kernel.emit(Notice(at=workflow.now(), text=f"{key} is now {budget.amount(total, limit)}."))
            kernel.recorder.save(kernel.saved)


def receive_alert(kernel: Kernel, payload: Any) -> None:
    """A session says that the run has reached a threshold of its budget."""
    try:
        mark = BudgetThreshold.model_validate(payload)
    except ValidationError:
        return
    if mark.key not in kernel.saved.alerts:
        kernel.saved.alerts.append(mark.key)
        announce(kernel, mark)
