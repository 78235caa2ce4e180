"""YAML or JSON text as plain data, with the line of each key.

It is built from the parser's events, because a loader forgets what a task needs: that `3.10` was not `3.1`, and that
`! grep x` began with a `!`.
"""

import json
import re
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from doggedly.core.tasks.faults import KeyPath, printable, quoted
from doggedly.core.tasks.normalize import MAX_NESTING, TOO_DEEP, Unquoted

MAX_VALUES = 300_000
"""Counted with every alias written out."""

# YAML 1.2's core schema, in decimal. Dates stay text.
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}(_[0-9]{3}){0,10}")
_FLOAT = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ISSUE_NUMBER = re.compile(r" +#[0-9]+")
_NO_BREAK_SPACE = re.compile(r"(^ *-?|:)\xa0", re.MULTILINE)
_QUOTE_IT = "Put the whole value in quotes"


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Document:
    """A parsed file. Raises `Unreadable` for text that is neither JSON nor YAML."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines: dict[KeyPath, int] = {}
        try:
            # JSON is nearly YAML, but for tabs and escaped surrogate pairs. It also parses a hundred times faster.
            self.data = json.loads(text, object_pairs_hook=_unique, parse_float=lambda t: Unquoted(t, float(t)))
            self._is_json = True
        except (ValueError, RecursionError):
            self.data = _Builder(text, self._lines).document()
            self._is_json = False

    def line(self, path: KeyPath) -> int:
        """The line of a key or entry, or else of the nearest one around it."""
        if self._is_json and not self._lines:
            with suppress(Unreadable):
                _Builder(self._text.replace("\t", " "), self._lines).document()
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path, 1)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a duplicate key, whose line the YAML parser will find")
    return mapping


class _Builder:
    def __init__(self, text: str, lines: dict[KeyPath, int]) -> None:
        self._text, self._lines = text, lines
        self._events = YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Any:
        data = None
        try:
            for event in self._events:
                if isinstance(event, events.DocumentStartEvent):
                    value = self._value(next(self._events), ())
                    if data is not None and value is not None:
                        raise Unreadable(_line(event), "a second YAML document starts here. Keep one task in a file")
                    data = data if value is None else value
        except MarkedYAMLError as error:
            raise self._explain(error) from None
        except ReaderError as error:
            line = self._text.count("\n", 0, error.position) + 1
            raise Unreadable(line, f"has the control character U+{error.character:04X}. Remove it") from None
        except (ValueError, OverflowError, AssertionError) as error:  # From a bad escape or `%YAML` line.
            raise Unreadable(max(self._lines.values(), default=1), f"not valid YAML: {printable(error)}") from None
        return data

    def _explain(self, error: MarkedYAMLError) -> Unreadable:
        unclosed = "quoted scalar" in (error.context or "") or "simple key" in (error.context or "")
        line = (error.context_mark if unclosed or not error.problem_mark else error.problem_mark).line
        source = "".join(self._text.split("\n")[line : line + 1])
        if "'\\t'" in (error.problem or "") or "\t" in source[: len(source) - len(source.lstrip())]:
            return Unreadable(line + 1, "YAML does not allow a tab here. Use spaces")
        if source.startswith("```"):
            return Unreadable(line + 1, "this is a Markdown code fence. Remove it, and the one at the other end")
        if pasted := _NO_BREAK_SPACE.search(self._text):
            line = self._text.count("\n", 0, pasted.start())
            return Unreadable(line + 1, "YAML needs a plain space here, and this is a no-break space. Type it again")
        problem = printable(", ".join(filter(None, [error.context, error.problem])), limit=200)
        fix = "Check the indentation and brackets, and quote text that has `: ` in it or starts with a symbol"
        return Unreadable(line + 1, f"not valid YAML: {problem}. {fix}")

    def _value(self, event: Any, path: KeyPath) -> Any:
        if len(path) > MAX_NESTING:
            raise Unreadable(_line(event), TOO_DEEP)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                name = quoted(f"*{event.anchor}")
                raise Unreadable(_line(event), f"{name} names no anchor that ends before it. If it is text, quote it")
            value, size = self._anchors[event.anchor]
            self._spend(size, event)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise Unreadable(_line(event), f"YAML reads {quoted(event.tag)} as a tag, which tasks lack. {_QUOTE_IT}")
        before = self._count
        if isinstance(event, events.ScalarEvent):
            self._spend(1 + len(event.value) // 100, event)
            value = self._scalar(event)
        else:
            self._spend(1, event)
            value = self._mapping(path) if isinstance(event, events.MappingStartEvent) else self._list(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _spend(self, values: int, event: Any) -> None:
        self._count += values
        if self._count > MAX_VALUES:
            message = f"the file has more than {MAX_VALUES:,} values, with its aliases written out. Make it smaller"
            raise Unreadable(_line(event), message)

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if event.style or event.tag:
            return text
        if text in _BOOLEANS:
            return Unquoted(text, _BOOLEANS[text])
        if _INTEGER.fullmatch(text):
            return Unquoted(text, int(text))
        if _FLOAT.fullmatch(text):
            return Unquoted(text, float(text))
        if cut := _ISSUE_NUMBER.match(self._text, event.end_mark.index):
            message = f"YAML drops the text from `{cut[0].strip()}` on, as a comment. {_QUOTE_IT}"
            raise Unreadable(event.end_mark.line + 1, message)
        return None if text in _NULLS else text

    def _list(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            self._lines[*path, len(items)] = _line(event)
            items.append(self._value(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                raise Unreadable(_line(event), "a key must be a plain name. Quote text that starts with `{` or `[`")
            if (key := event.value) in own:
                first = self._lines[*path, key]
                raise Unreadable(_line(event), f"duplicate key {quoted(key)}, also on line {first}. Keep one")
            self._lines[*path, key] = _line(event)
            value = self._value(next(self._events), (*path, key))
            if key != "<<" or event.style:
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise Unreadable(_line(event), "`<<` merges mappings only. Give it the alias of one")
                merged = source | merged
        return merged | own


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
