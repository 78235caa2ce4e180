# doggedly fix --prompt "WHAT GOES WRONG" --check "pytest -q"
description: Fixes the bug in --prompt. A new test must fail your check first, and then the repair must pass it.
strategy:
  kind: _test_first.py:run
