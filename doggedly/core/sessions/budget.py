"""Budget thresholds: which are reached, and how a person raises a limit."""

import math
import re
from collections.abc import Collection

from doggedly.model.payloads.questions import Question
from doggedly.model.task.limits import BudgetThreshold, Resources, Spent, Total

PERCENTS = (50, 75, 100)
KEYS: dict[Total, str] = {
    "usd": "max_total_usd",
    "tokens": "max_total_tokens",
    "hours": "max_total_hours",
    "sessions": "max_sessions",
}
_AMOUNT = re.compile(r"\$?\s*(\d{1,3}(?:,\d{3})+|\d{0,15})(\.\d+)?\s*(k|m)?\s*(?:usd|tokens|hours?|h|sessions)?")
_ROUNDING = 1e-9
"""Ten calls of ten cents are a dollar, although their sum as floats is less."""


def thresholds(spent: Spent, resources: Resources) -> list[BudgetThreshold]:
    """Every threshold that has been reached."""
    limits = resources.totals()
    return [
        BudgetThreshold(total=total, limit=limits[total], spent=amount, percent=percent)
        for total, amount in spent.totals().items()
        for percent in PERCENTS
        if amount + _ROUNDING >= limits[total] * percent / 100
    ]


def exhausted(
    spent: Spent, resources: Resources, *, starting: bool = False, early: Collection[Total] = ()
) -> BudgetThreshold | None:
    """The total that allows no more spending. The last session that the cap allows may run to its end."""
    reached = sorted(thresholds(spent, resources), key=lambda threshold: -threshold.percent)
    found = (
        threshold
        for threshold in reached
        if threshold.percent == 100 or (threshold.percent == 75 and threshold.total in early)
    )
    return next((threshold for threshold in found if starting or threshold.total != "sessions"), None)


def unconfirmed(resources: Resources, confirmed: Collection[str]) -> list[Total]:
    """The totals whose 75% a person has not yet let the run pass."""
    limits = resources.totals().items()
    return [t for t, limit in limits if BudgetThreshold(total=t, limit=limit, spent=0, percent=75).key not in confirmed]


def lifted(threshold: BudgetThreshold, resources: Resources) -> bool:
    """Whether the limit has been raised since."""
    return resources.totals()[threshold.total] > max(threshold.limit, threshold.spent)


def amount(total: Total, value: float) -> str:
    if total == "usd":
        return f"${value:,.2f}" if value >= 0.1 or not value else f"${value:.3g}"
    if total == "hours":
        return f"{value:.3g} hours" if value >= 0.1 else f"{value * 3600:.1f} seconds"
    return f"{value:,.0f} {total}"


def threshold_text(threshold: BudgetThreshold) -> str:
    used = f"{amount(threshold.total, threshold.spent)} of {amount(threshold.total, threshold.limit)}"
    if threshold.percent < 100:
        return f"{threshold.percent}% of {KEYS[threshold.total]} is used: {used}"
    over = (
        f", {amount(threshold.total, threshold.spent - threshold.limit)} over"
        if threshold.spent > threshold.limit + _ROUNDING
        else ""
    )
    return f"{KEYS[threshold.total]} is spent: {used}{over}"


def question(threshold: BudgetThreshold) -> str:
    offer = amount(threshold.total, _suggested_limit(threshold))
    return (
        f"The budget {threshold_text(threshold)}.\n`raise` lifts it to {offer}, or to the number that you give as text."
    )


def raised(resources: Resources, threshold: BudgetThreshold, text: str | None) -> Resources | None:
    """The resources with a raised limit. None if the text is not a number above what is spent."""
    limit = _read(text) if text else _suggested_limit(threshold)
    if limit is None or limit <= threshold.spent:
        return None
    whole = threshold.total in ("tokens", "sessions")
    return resources.model_copy(update={KEYS[threshold.total]: math.ceil(limit) if whole else limit})


def fault_in_raise(asked: Question, text: str) -> str | None:
    """Why the text of a `raise` is no new limit for this question."""
    total = next((total for total, key in KEYS.items() if f"The budget {key} " in asked.text), None)
    if total is None:
        return None
    spent = asked.spent.totals()[total] if asked.spent else 0
    if (limit := _read(text)) is not None and limit > spent:
        return None
    return f"the new limit must be a number above {amount(total, spent)}. With none, the one offered is taken."


def _suggested_limit(threshold: BudgetThreshold) -> float:
    offer = max(threshold.limit, threshold.spent) * 1.5
    return math.ceil(offer) if threshold.total in ("tokens", "sessions") else offer


def _read(text: str) -> float | None:
    found = _AMOUNT.fullmatch(text.strip().lower())
    if not found or not (found[1] or found[2]):
        return None
    return float(found[1].replace(",", "") + (found[2] or "")) * {None: 1, "k": 1e3, "m": 1e6}[found[3]]
