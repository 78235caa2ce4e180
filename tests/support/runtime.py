"""A Runtime that records what a driver reports, and a Session to go with it."""

from doggedly.driver import AgentSpec, Session
from doggedly.testing.conformance import Recorder, until

__all__ = ["Recorder", "make_session", "until"]


def make_session(root, spec, prompt="Do the work.", env=None, **fields):
    for name in ("lane", "scratch", "home"):
        (root / name).mkdir(exist_ok=True)
    return Session(
        id="s1",
        run_id="run-1",
        spec=AgentSpec.model_validate(spec),
        prompt=prompt,
        env={"PATH": "/usr/bin:/bin", "HOME": str(root / "home"), **(env or {})},
        scratch=root / "scratch",
        handoff_dir=root / "lane" / ".doggedly",
        **{"cwd": root / "lane", **fields},
    )
