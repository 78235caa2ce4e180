name: An API for the tool shelf
prompt: |
  Design a JSON API over shelf.py, to list the tools, borrow one and bring it back. Describe it in openapi.json, and
  implement it in api.py, where `make_app(shelf)` gives a WSGI application. Use the standard library only.
  Say in the plan which routes, statuses and error bodies you propose. test_api.py has what clients rely on.
agent: claude_code
strategy:
  kind: decomposition
  config: {max_subgoals: 4}
milestone_validators:
  - id: contract
    type: test_suite
    config: {command: python3 -m unittest}
protected_paths: [test_api.py]
resources: {max_total_usd: 5}
