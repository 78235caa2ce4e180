"""The `test_suite` validator."""

from doggedly.activities.validators.suite.judge import judge_suite

__all__ = ["judge_suite"]
