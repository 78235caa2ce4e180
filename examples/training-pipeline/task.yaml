name: Train a better classifier
prompt: |
  Raise the validation accuracy of the model in model.py, by its features, its settings or its method.
  It must learn from the examples that it is given. Use the standard library only.
agent: claude_code
workspace: {keep: [model.json]}
strategy:
  kind: ralph
  config:
    metric: {name: accuracy, command: python3 pipeline.py validation, direction: maximize}
    mutable_paths: [model.py]
    fixed_minutes_per_iter: 3
    max_iterations: 8
    early_stopping: {window: 2, delta: 0.005}
milestone_validators:
  - id: held_out
    type: metric
    runs: final
    config: {command: python3 pipeline.py test, threshold: 0.85, direction: ge}
resources: {max_total_usd: 5}
