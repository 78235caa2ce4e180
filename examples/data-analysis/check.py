"""Holds the analysis to one gauge's known total, and to what must be true of the others."""

import json
from pathlib import Path

summary = json.loads(Path("out/summary.json").read_text())
report = Path("out/report.md").read_text().lower()

days = {gauge: row["days"] for gauge, row in summary.items()}
assert days == {"ridge": 3, "valley": 3, "coast": 4}, f"repeats or failed readings were counted: {days}"
assert abs(summary["coast"]["total_mm"] - 41.1) < 0.05, "the coast's inches were not converted"
assert 10 < summary["valley"]["total_mm"] < summary["ridge"]["total_mm"] < 45, "a total is out of range"
assert all(gauge in report for gauge in summary), "the report leaves out a gauge"
