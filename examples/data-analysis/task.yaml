name: Rainfall by gauge
prompt: |
  Write analyse.py, with the standard library only, to sum up data/rain.csv.
  Gauge names differ in case and spacing. Count a gauge's day once. An empty or negative amount is a failed reading.
  It writes out/summary.json, as {GAUGE: {"days": valid days, "total_mm": their sum}} with names in lower case,
  and out/report.md, which compares the gauges and says which rows were left out.
agent: claude_code
strategy: single
workspace:
  keep: [out/]
milestone_validators:
  - id: results
    config: {command: rm -rf out && python3 analyse.py && python3 check.py}
protected_paths: [data/, check.py]
resources: {max_total_usd: 3}
