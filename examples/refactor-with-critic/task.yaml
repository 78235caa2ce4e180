name: Tidy the postage rules
prompt: |
  Refactor postage.py so that a new zone is one line of data. State each rule once, and give the numbers names.
  `price` keeps its signature, its results and its errors.
agent: claude_code
strategy:
  kind: pair
  config: {max_rounds: 3, navigator_model: opus}
milestone_validators:
  - id: tests
    type: test_suite
    config: {command: python3 -m unittest}
  - id: shape
    config: {command: python3 check_shape.py}
protected_paths: [test_postage.py, check_shape.py]
resources: {max_total_usd: 5}
