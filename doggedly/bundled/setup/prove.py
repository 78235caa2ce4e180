"""The second half of `doggedly setup`. It is not run by name."""

from doggedly import script


@script(name="Prove the set-up")
async def main() -> None:
    """Does no work, so that the run is only what every run begins with: a clean checkout, set-up and the checks."""
