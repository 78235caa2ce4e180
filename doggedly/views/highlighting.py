"""Source code in syntax colours, as nodes that a page can only show as text."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token, is_token_subtype
from pygments.util import ClassNotFound

from doggedly.core.text import with_visible_controls

Node: TypeAlias = str | list[Any]
"""Text, or an element: a name such as `span.keyword`, perhaps a dict of attributes, and its child nodes."""

MAX_CHARS = 300_000
_MAX_LINE_CHARS = 2000
"""Some lexers take time that grows with the square of a line's length."""
_CLASSES = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "constant",
    Token.Name.Builtin: "constant",
    Token.Name.Function: "definition",
    Token.Name.Class: "definition",
    Token.Name.Decorator: "definition",
    Token.Name.Tag: "definition",
    Token.Generic.Inserted: "good",
    Token.Generic.Deleted: "bad",
}


def highlighted(source: str, *, file: str = "", language: str = "") -> Iterator[list[Node]]:
    """Yields each line of `source`, which is read only as far as lines are taken."""
    lines = [with_visible_controls(line.removesuffix("\r")) for line in source.removesuffix("\n").split("\n")]
    fits = len(source) <= MAX_CHARS and max(map(len, lines)) <= _MAX_LINE_CHARS
    lexer = _lexer(file.rpartition("/")[2], language) if fits else None
    coloured = _lexed(lexer, "\n".join(lines) + "\n") if lexer else iter(())
    for line in lines:
        parts = next(coloured, [])
        if "".join(text for _, text in parts) == line:
            yield [[f"span.{name}", text] if name else text for name, text in parts]
        else:
            yield [line]


def code_block(source: str, *, file: str = "", language: str = "") -> Node:
    lines = highlighted(source, file=file, language=language)
    return ["pre.code", *[node for line in lines for node in (*line, "\n")][:-1]]


def _lexed(lexer: Lexer, source: str) -> Iterator[list[tuple[str, str]]]:
    line: list[tuple[str, str]] = []
    for _, token, text in lexer.get_tokens_unprocessed(source):
        name = next((name for kind, name in _CLASSES.items() if is_token_subtype(token, kind)), "")
        for index, part in enumerate(text.split("\n")):
            if index:
                yield line
                line = []
            if line and line[-1][0] == name:
                line[-1] = name, line[-1][1] + part
            elif part:
                line.append((name, part))


@lru_cache(maxsize=256)
def _lexer(file: str, language: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(file) if file else get_lexer_by_name(language)
    except ClassNotFound:
        return None
