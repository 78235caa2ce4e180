"""An agent's Markdown as nodes that a page can only show as text. There are no links, images or HTML."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from doggedly.views.highlighting import Node, code_block

_MAX_CHARS = 50_000
_RULES = ["backticks", "emphasis", "newline", "fence", "code", "list", "heading", "blockquote", "table", "hr"]
_PARSER = MarkdownIt("zero").enable(_RULES)
_DIFF_LINE = re.compile(r"^(\+|@@ )", re.MULTILINE)


def markup(text: str) -> list[Node]:
    """Where reading it as Markdown would lose a letter, the text stays as it is."""
    if len(text) > _MAX_CHARS or (_DIFF_LINE.search(text) and "```" not in text):
        return [text]
    tokens = _PARSER.parse(text) if "\n" in text else _PARSER.parseInline(text)
    said = "".join(f"{token.info}{token.content}" for token in tokens)
    return list(_children(SyntaxTreeNode(tokens))) if _letters(said) == _letters(text) else [text]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _children(node: SyntaxTreeNode) -> Iterator[Node]:
    for child in node.children:
        yield from _converted(child)


def _converted(node: SyntaxTreeNode) -> Iterator[Node]:
    match node.type:
        case "text":
            yield node.content
        case "softbreak" | "hardbreak":
            yield "\n"
        case "code_inline":
            yield ["code", node.content]
        case "fence" | "code_block":
            yield code_block(node.content, language=node.info.strip().partition(" ")[0])
        case "em" | "strong" if not _is_emphasis(node):
            yield from (node.markup, *_children(node), node.markup)
        case "inline":
            yield from _children(node)
        case "heading":
            yield ["h3", *_children(node)]
        case "ordered_list":
            yield ["ol", {"start": node.attrs.get("start", 1)}, *_children(node)]
        case _:
            yield [node.tag, *_children(node)]


def _is_emphasis(node: SyntaxTreeNode) -> bool:
    """CommonMark also takes `2**10 and 3**4`, `__init__` and `**/*.py` for emphasis. They are meant as written."""
    before, after = _text(node.previous_sibling)[-1:], _text(node.next_sibling)[:1]
    first = _text(node.children[0])[:1] if node.children else ""
    return (
        "*" in node.markup and before in " \t([\"'“" and not (after.isalnum() or "/" in (after, first) or first == ".")
    )


def _text(node: SyntaxTreeNode | None) -> str:
    return node.content if node and node.type == "text" else ""
