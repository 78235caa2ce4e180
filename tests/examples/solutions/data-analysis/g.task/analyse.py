import csv
import json
from pathlib import Path

MM = {"mm": 1, "cm": 10, "in": 25.4}
gauges = {}
for row in csv.DictReader(Path("data/rain.csv").read_text().splitlines()):
    if float(row["amount"] or -1) >= 0:
        gauges.setdefault(row["gauge"].strip().lower(), {})[row["day"]] = float(row["amount"]) * MM[row["unit"]]
summary = {name: {"days": len(days), "total_mm": sum(days.values())} for name, days in gauges.items()}
Path("out").mkdir(exist_ok=True)
Path("out/summary.json").write_text(json.dumps(summary))
Path("out/report.md").write_text("".join(f"- {name}: {row['total_mm']:g} mm\n" for name, row in summary.items()))
