"""The report's account of a metric: its best value, and a Mermaid chart."""

from collections.abc import Sequence
from decimal import Decimal

from doggedly.core.text import counted, escaped, figure
from doggedly.model.events import Measured

_POINTS = 40


def plot(series: Sequence[Measured]) -> list[str]:
    """Paragraphs of Markdown. A long series is thinned evenly, and keeps its two ends and its best point."""
    first, last = series[0], series[-1]
    points = [point for point in series if point.value is not None]
    best = next((point for point in points if point.value == last.best), None)
    subject = f"For {escaped(last.goal)}, {escaped(last.metric)}"
    found = f"is at best **{figure(best.value)}** ({best.commit[:8]})" if best else "has no value that was kept"
    start = f", from {figure(first.value)} at the start" if first.attempt == 0 else ""
    text = f"{subject} {found}{start}, after {counted(len(series), 'measurement')}."
    if len(points) < 2:
        return [text]
    picked = {round(n * (len(points) - 1) / (_POINTS - 1)) for n in range(_POINTS)}
    shown = [point for index, point in enumerate(points) if index in picked or point is best]
    attempts = ", ".join(f'"{point.attempt}"' for point in shown)
    chart = ["```mermaid", "xychart-beta", f'  x-axis "attempt" [{attempts}]', _line([p.value for p in shown])]
    if all(point.best is not None for point in shown):
        text += " One line shows the values, and the other the best so far."
        chart.append(_line([point.best for point in shown]))
    return [text, "\n".join([*chart, "```"])]


def _line(values: Sequence[float | None]) -> str:
    """Mermaid reads no exponents."""
    return f"  line [{', '.join(format(Decimal(figure(value)), 'f') for value in values)}]"
