name: Pack into fewer bins
prompt: |
  Make `pack` in packing.py use fewer bins, for loads of any sizes. Use the standard library only.
agent: claude_code
strategy:
  kind: ralph
  config:
    metric: {name: bins, command: python3 measure.py, direction: minimize, timeout_seconds: 60}
    mutable_paths: [packing.py]
    fixed_minutes_per_iter: 3
    total_minutes: 30
    early_stopping: {window: 3, delta: 1}
milestone_validators:
  - {id: valid, type: shell, config: {command: python3 measure.py}}
resources: {max_total_usd: 5}
