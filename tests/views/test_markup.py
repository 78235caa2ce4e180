"""Agents' Markdown, syntax colours and terminal output."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.terminal_output import as_printed
from doggedly.views.highlighting import highlighted
from doggedly.views.markup import markup

_PIECES = [*"ab1 \n\n*_`#->|[]()<\\&\t", "**", "```", "1. ", "---", "é"]
_TAGS = re.compile("p|h3|[uo]l|li|blockquote|hr|table|thead|tbody|t[rhd]|pre|code|span|em|strong")


def elements(nodes):
    for node in nodes:
        if isinstance(node, list):
            yield node[0].partition(".")[0]
            yield from elements(node[1:])


def words(nodes):
    return "".join(node if isinstance(node, str) else words(node[1:]) for node in nodes if not isinstance(node, dict))


@pytest.mark.parametrize(
    "text",
    [
        "2**10 and 3**4, or a*b*c",
        "f(*args, **kwargs) and g(**more)",
        "__init__.py and _private_",
        "src/**/*.py, **/*.js and **/*.ts",
        r"C:\_dir\. &amp; <b>x</b> [a](b)",
        "# tests 5",
        "+ added\n- removed",
    ],
)
def test_what_only_looks_like_markdown_stays(text):
    assert (words(markup(text)), list(elements(markup(text)))) == (text, [])


def test_markdown_is_read():
    found = markup("## Done\n**All** of `a**b`:\n\n3. x\n\n| a |\n|---|\n| b |")
    assert " ".join(elements(found)) == "h3 p strong code ol li p table thead tr th tbody tr td"
    assert (words(found), found[2][1]) == ("DoneAll of a**b:xab", {"start": 3})


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=40).map("".join))
def test_no_letter_is_lost_and_no_other_element_made(text):
    found = markup(text)
    assert all(map(_TAGS.fullmatch, elements(found)))
    if "```" not in text:  # A fence's language is not shown.
        assert [it for it in words(found) if it.isalpha()] == [it for it in text if it.isalpha()]


@settings(derandomize=True, deadline=None)
@given(st.text("ab \"'#/*<>\n\\{}"), st.sampled_from(["a.py", "a.js", "a.html", "a.md", "Makefile", "none"]))
def test_colours_change_no_line(source, file):
    assert [words(line) for line in highlighted(source, file=file)] == source.removesuffix("\n").split("\n")


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("a\r\nb\r\r\n", "a\nb\n"),
        ("  5%\r 50%\r100%\ndone", "100%\ndone"),
        ("a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "a 2\nb 2\n"),
        ("\x1b[?25l\x1b]8;;http://x\x1b\\link\x1b]8;;\x07\x1b(B\x1b[38:5:1m ok|\b/\x1b[?25h", "link ok/"),
        ("error\x1b[2J\x1b[Hagain", "error\nagain"),
    ],
)
def test_output_is_shown_as_a_terminal_leaves_it(output, shown):
    assert as_printed(output) == shown


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"ab\r\n\b\x1b\x9b[;ABCDGHJK12", "\x1b[", "\x1b[9999C"])).map("".join))
def test_no_output_leaves_a_code_or_grows_much(output):
    shown = as_printed(output)
    assert not set(shown) & set("\x1b\r\b\x9b")
    assert max(map(len, shown.split("\n"))) <= 500 + len(output)
