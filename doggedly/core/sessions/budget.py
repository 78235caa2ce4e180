"""Where a run stands against its budget, and how a person raises it."""

import math
import re
from collections.abc import Collection

from doggedly.model.task.limits import BudgetThreshold, Resources, Spent, Total

PERCENTS = (50, 75, 100)
KEYS: dict[Total, str] = {
    "usd": "max_total_usd",
    "tokens": "max_total_tokens",
    "hours": "max_total_hours",
    "sessions": "max_sessions",
}
_AMOUNT = re.compile(r"\$?\s*(\d{1,3}(?:,\d{3})+|\d{0,15})(\.\d+)?\s*(k|m)?\s*(?:usd|tokens|hours?|h|sessions)?")
_SLACK = 1e-9
"""Ten calls of ten cents are a dollar, although their sum as floats is less."""


def marks(spent: Spent, resources: Resources) -> list[BudgetThreshold]:
    """Every threshold that has been reached."""
    limits = resources.totals()
    return [
        BudgetThreshold(total=total, limit=limits[total], spent=amount, percent=percent)
        for total, amount in spent.totals().items()
        for percent in PERCENTS
        if amount + _SLACK >= limits[total] * percent / 100
    ]


def exhausted(
    spent: Spent, resources: Resources, *, starting: bool = False, early: Collection[Total] = ()
) -> BudgetThreshold | None:
    """The total that allows no more spending. The last session that the cap allows may run to its end."""
    reached = sorted(marks(spent, resources), key=lambda mark: -mark.percent)
    found = (mark for mark in reached if mark.percent == 100 or (mark.percent == 75 and mark.total in early))
    return next((mark for mark in found if starting or mark.total != "sessions"), None)


def unconfirmed(resources: Resources, confirmed: Collection[str]) -> list[Total]:
    """The totals whose 75% a person has not yet let the run pass."""
    limits = resources.totals().items()
    return [t for t, limit in limits if BudgetThreshold(total=t, limit=limit, spent=0, percent=75).key not in confirmed]


def lifted(mark: BudgetThreshold, resources: Resources) -> bool:
    """Whether the limit has been raised since."""
    return resources.totals()[mark.total] > max(mark.limit, mark.spent)


def amount(total: Total, value: float) -> str:
    if total == "usd":
        return f"${value:,.2f}" if value >= 0.1 or not value else f"${value:.3g}"
    if total == "hours":
        return f"{value:.3g} hours" if value >= 0.1 else f"{value * 3600:.1f} seconds"
    return f"{value:,.0f} {total}"


def standing(mark: BudgetThreshold) -> str:
    used = f"{amount(mark.total, mark.spent)} of {amount(mark.total, mark.limit)}"
    if mark.percent < 100:
        return f"{mark.percent}% of {KEYS[mark.total]} is used: {used}"
    over = f", {amount(mark.total, mark.spent - mark.limit)} over" if mark.spent > mark.limit + _SLACK else ""
    return f"{KEYS[mark.total]} is spent: {used}{over}"


def question(mark: BudgetThreshold) -> str:
    offer = amount(mark.total, _offer(mark))
    return f"The budget {standing(mark)}.\n`raise` lifts it to {offer}, or to the number that you give as text."


def raised(resources: Resources, mark: BudgetThreshold, text: str | None) -> Resources | None:
    """None if the text is not a number above what is spent."""
    limit = _read(text) if text else _offer(mark)
    if limit is None or limit <= mark.spent:
        return None
    whole = mark.total in ("tokens", "sessions")
    return resources.model_copy(update={KEYS[mark.total]: math.ceil(limit) if whole else limit})


def _offer(mark: BudgetThreshold) -> float:
    offer = max(mark.limit, mark.spent) * 1.5
    return math.ceil(offer) if mark.total in ("tokens", "sessions") else offer


def _read(text: str) -> float | None:
    found = _AMOUNT.fullmatch(text.strip().lower())
    if not found or not (found[1] or found[2]):
        return None
    return float(found[1].replace(",", "") + (found[2] or "")) * {None: 1, "k": 1e3, "m": 1e6}[found[3]]
