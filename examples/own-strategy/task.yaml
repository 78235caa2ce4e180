name: Mend the examples
prompt: Make the code do what the examples in its docstrings say. Leave the examples as they are.
strategy:
  kind: one_by_one.py:run
  config:
    files: [lengths.py, words.py]
    check: python3 -m doctest {file}
milestone_validators:
  - id: examples
    config:
      command: python3 -m doctest lengths.py words.py
