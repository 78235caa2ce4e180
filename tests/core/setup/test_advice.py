import pytest

from doggedly.core.setup.advice import skipped


@pytest.mark.parametrize(
    ("output", "why"),
    [
        (
            "npm error code 1\nnpm error AggregateError: \nnpm error   RequestError: no host\nnpm error See the log",
            "npm error RequestError: no host",
        ),
        ("Updating\nerror: no such crate\nwarning: done", "error: no such crate"),
        ("Fetching\nno luck", "no luck"),
    ],
)
def test_the_notice_of_a_skipped_command_has_the_line_with_the_cause(output, why):
    notice = skipped(f"`install` failed:\n{output}")
    assert notice == f"`install` failed on the base commit, so the run does without it: {why}"
