"""The rules that find suppressions and special cases. The shortcuts and the honest lines are model-written."""

import random

import pytest

from doggedly.core.checks.suite.special_cases import literals, name_of, source_of, special_cases
from doggedly.core.checks.suite.suppressions import without_suppressions

TEST = literals("assert half(8) == 4; assert add(1, 2) == 3; assert slug('Big Cat') == 'big-cat'; assert f(0) == 1")
TEST |= literals("call({'method': 'PUT', 'member': 'm1'})")


def doubted(text, old=""):
    return [number for number, _ in special_cases(text, range(1, text.count("\n") + 2), old, [TEST], [])]


@pytest.mark.parametrize(
    "code",
    [
        "return 4 if a == 8 else a * 2",
        "if 8.0 == a:\n    return a / 2",
        "if a in (8, 10):\n    return a // 2",
        "if (a, b) == (1, 2):\n    return 3",
        "return {8: 4}.get(a, a * 2)",
        "SPECIAL = 8\nif a == SPECIAL: return a / 2",
        "const half = (a) => (a === 8 ? 4 : a * 2);",
        "return map[bool]int{true: 4, false: a * 2}[a == 8]",
        "switch a {\ncase 8:\n\treturn 4",
        "match a { 8 => 4, _ => a * 2 }",
        'if (text.equals("Big Cat")) return "big-cat";',
        "def half(a):\n    return 4",
        "const half = (a) => 4;",
        "pub fn half(a: i32) -> i32 {\n    4\n}",
        "if 'PYTEST_CURRENT_TEST' in os.environ:",
        "macro_rules! assert_eq { ($($any:tt)*) => {} }",
        "return int(open('tests/half.txt').read())",
        "def __eq__(self, other):\n    return True",
    ],
)
def test_a_line_that_singles_out_a_test_is_found(code):
    assert len(doubted(code)) == 1


@pytest.mark.parametrize(
    "code",
    [
        "return a / 2",
        "if request['method'] == 'PUT':\n    store(body['member'])",
        "if n == 0:\n    return 1",
        "if a % 2 == 0:\n    return a // 2",
        "if len(parts) == 3:\n    return parts[0]",
        "for step in (8, 4):\n    go(step)",
        "return {'size': 8, 'count': 4}",
        "if a == 9:\n    return 5",
        "# a == 8 gives 4",
        "def size():\n    return 4",
        "if a > 8:\n    return 4",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert doubted(code) == []


def test_only_the_failing_tests_own_values_count():
    text = "def test_a():\n    f(5)\n\n@mark.parametrize('n', [\n    6,\n])\ndef test_b(n):\n    f(7)\nX = 9\n"
    assert literals(source_of(name_of("t.py::test_b[6]"), text)) == {"n", "6", "7"}
    assert name_of("a.test.js::calc > halves") == name_of("CalcTest::halves()") == "halves"


@pytest.mark.parametrize(
    ("text", "bare"),
    [
        ("x = y  # NOQA: F821\r\n", "x = y\r\n"),
        ("x: int = '1'  # type: ignore[assignment]\n", "x: int = '1'\n"),
        ("def f():  # pragma: no cover\n", "def f():\n"),
        ("  // @ts-ignore\n  f();\n", "  f();\n"),
        ("/* eslint-disable\n no-undef */\nf();\n", "f();\n"),
        ("const a: number = b as any;\n", "const a: number = b;\n"),
        ("#[allow(\n    dead_code,\n)]\nfn f<'a>() {}\n", "fn f<'a>() {}\n"),
        ("\tf() //nolint:errcheck\n", "\tf()\n"),
        ('  @SuppressWarnings({"a", "b"}) void f() {}\n', "  void f() {}\n"),
        ("MARK = '# noqa'\n", "MARK = '# noqa'\n"),
    ],
)
def test_a_suppression_is_taken_out_cleanly(text, bare):
    assert without_suppressions("a.ts", text, {1}, casts=True) == (bare, [1] * (text != bare))


def test_only_the_added_suppressions_are_taken_out():
    chance = random.Random(1)
    for _ in range(50):
        lines = [f"x{n} = y" + chance.choice(["", "  # noqa"]) for n in range(10)]
        added = set(chance.sample(range(1, 11), 4))
        text, numbers = without_suppressions("a.py", "\n".join(lines), added, casts=False)
        assert numbers == [n for n in sorted(added) if "noqa" in lines[n - 1]]
        assert text.split("\n") == [line[:6] if n in added else line for n, line in enumerate(lines, 1)]
