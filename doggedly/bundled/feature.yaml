# doggedly feature --prompt "WHAT IS TO BE BUILT" --check "pytest -q"
description: Builds the feature in --prompt. A plan, tests that fail your check, the code that passes it, and a review.
strategy:
  kind: _test_first.py:run
  config: {plan: true}
