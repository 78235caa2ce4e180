"""The `test_suite` validator."""

from doggedly.activities.validators.suite.evaluate import judge_suite

__all__ = ["judge_suite"]
