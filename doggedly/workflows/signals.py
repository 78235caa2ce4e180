"""Routes the run's signals to the parts of the kernel. A malformed one changes nothing."""

from typing import Any, cast, get_args

from pydantic import ValidationError
from temporalio import workflow

from doggedly.model.events import OrderGiven
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.signals import Order, OrderKind
from doggedly.model.task.limits import BudgetThreshold
from doggedly.workflows.runtime import inbox
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.scripts import child_signals


def receive(kernel: Kernel, name: str, payload: Any) -> None:
    if name == "answer":
        kernel.questions.receive(payload)
    elif name == "alert":
        _receive_alert(kernel, payload)
    elif name in child_signals.SIGNALS:
        child_signals.receive(kernel, name, payload)
    elif name in inbox.SIGNALS:
        kernel.inbox.receive(name, payload)
    elif name in get_args(OrderKind):
        _receive_order(kernel, cast(OrderKind, name), payload)


def _receive_order(kernel: Kernel, kind: OrderKind, payload: Any) -> None:
    """A person steers, pauses or resumes. Running sessions read the order from the store."""
    try:
        order = Order.model_validate({"text": payload} if isinstance(payload, str) else payload or {})
    except ValidationError:
        return
    if kind == "steer" and not order.text.strip():
        return
    kernel.events.emit(OrderGiven(at=workflow.now(), kind=kind, text=order.text, session=order.session, by=order.by))
    if kind == "pause":
        kernel.halts.set_paused(True)
    elif kind == "resume":
        _resume(kernel, order)


def _resume(kernel: Kernel, order: Order) -> None:
    halts, questions = kernel.halts, kernel.questions
    halts.set_paused(False)
    halts.set_limits(order.limits)
    questions.add_given(order.answers)
    for question in questions.waiting():
        if question.key == "budget" and halts.is_threshold_lifted:
            questions.receive(Answer(question=question.id, choice="raise", by=order.by, via="resume"))
        else:
            questions.apply_given(question)


def _receive_alert(kernel: Kernel, payload: Any) -> None:
    """A session says that the run has reached a threshold of its budget."""
    try:
        threshold = BudgetThreshold.model_validate(payload)
    except ValidationError:
        return
    if kernel.halts.note_alert(threshold):
        kernel.notifier.announce(threshold)
