import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.paths import matching

PATHS = ["a.py", "tests/a.py", "tests/x/b.py", "tests2/c", "src/tests/d", "src/[id].tsx", ".ci/run", "cafe\u0301"]


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("a.py", "a.py"),
        ("tests", "tests/a.py tests/x/b.py"),
        ("./tests/", "tests/a.py tests/x/b.py"),
        ("tests/**", "tests/a.py tests/x/b.py"),
        ("tests/*.py", "tests/a.py"),
        ("tests/**/*.py", "tests/a.py tests/x/b.py"),
        ("*.py", "a.py tests/a.py tests/x/b.py"),
        ("./*.py", "a.py"),
        ("**/tests", "tests/a.py tests/x/b.py src/tests/d"),
        ("src/[id].tsx", "src/[id].tsx"),
        ("*/run", ".ci/run"),
        ("caf\u00e9", "cafe\u0301"),
        ("test", ""),
    ],
)
def test_what_a_pattern_covers(pattern, matched):
    assert matching(PATHS, [pattern]) == matched.split()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab*?[] é", min_size=1), min_size=1, max_size=5))
def test_a_path_is_covered_by_itself_and_by_each_folder_above_it(names):
    path = "/".join(names)
    assert all(matching([path], ["/".join(names[: n + 1])]) == [path] for n in range(len(names)))
