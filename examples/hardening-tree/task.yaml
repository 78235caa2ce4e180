name: Harden the duration parser
prompt: |
  `seconds` in durations.py must raise ValueError for anything but a duration: text of ASCII digits and the
  units h, m and s, in that order, each at most once. Valid input must keep its value.
agent: claude_code
strategy:
  kind: tree
  config:
    width: 3
    max_depth: 2
    scorer_command: python3 score.py
    accept_threshold: 1
    approaches:
      - Add checks to the loop that is there.
      - Replace the loop with one regular expression.
      - Split the text into tokens first, and validate those.
protected_paths: [score.py, test_durations.py]
milestone_validators:
  - {id: tests, type: shell, config: {command: python3 -m unittest}}
resources: {max_total_usd: 5}
