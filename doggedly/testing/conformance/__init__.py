"""The cases that show what an agent can do, run against its real program and the scripted model. Needs pytest."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.cases")

from doggedly.testing.conformance.cases import Conformance  # noqa: E402
from doggedly.testing.conformance.recorder import Recorder, until  # noqa: E402

__all__ = ["Conformance", "Recorder", "until"]
