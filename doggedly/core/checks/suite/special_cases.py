"""Finds new code that may pass a test by recognising it. These are hints for a reader, and must be rare."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile

_LITERAL = re.compile(
    r"""\"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`([^`\n]*)`"""
    r"|(?<![\w.])(\d[\d_]*(?:\.\d+)?)(?:_?[iuf](?:\d+|size)|[LlfFdn])?(?![\w]|\.\d)"
)
_MARK = "\x00"
"""Stands for a literal in the shape of a line."""
_OPEN = rf"[\s\[({{&-]*(?:\w*{_MARK}\s*[,|][\s-]*)*[bru]?$"
_CLOSE = rf"(?:\s*[,|][\s-]*{_MARK})*[\s,\])}}]*"
_COMPARED_AFTER = re.compile(
    rf"(?:[=!]==?|\s(?:is|eq|-eq)\s|\bcase\s|\bwhen\s|\sin\s|matches!\(.*,"
    rf"|\.(?:[eE]quals?\w*|eq|is|isclose|[sS]tarts?_?[wW]ith|ends?_?[wW]ith|HasPrefix|compareTo)\((?:[\w.]+,)?"
    rf"|\[\[? \S+ =){_OPEN}"
)
_COMPARED_BEFORE = re.compile(rf"{_CLOSE}(?:[=!]==?|=>|->|\.(?:equals|includes|contains|has)\(|\sin\s)")
_LOOP = re.compile(r"\bfor [\w, ()]+ in ")
_KEY = re.compile(rf"(?:^|[{{,])[\s(\[-]*(?:{_MARK}\s*,\s*)*\Z")
_SUBSCRIPT = re.compile(r"[\w\])](?:\[|\.get\()$")
"""Comes before the name of a field, which is neither an input nor an answer."""
_SIZE = re.compile(r"(?:\blen\(.*\)|\.(?:length|size|len|count)(?:\(.*\))?|%\s*\S+|argc)\s*[=!]==?\s*$")
_CONSTANT = re.compile(r"\s*(?:(?:const|let|var|static|final|private|pub|int)\s+)*(\w+)\s*(?::[^=]+)?=\s*(\S.*?);?\s*$")
_PARAMETERS = r"\((?!\s*(?:&?(?:mut )?self|cls)?\s*\))[^()]*\)"
_FUNCTION = re.compile(
    rf"(?:\b(?:def|fn|function|static \S+|public \S+)\s+\w*|\bfunc (?:\([^)]*\) )?\w+)\s*{_PARAMETERS}[^{{:]*[{{:]\s*$"
    rf"|(?:{_PARAMETERS}|=\s*\w+)\s*=>\s*\{{?\s*$|\blambda \w[^:]*:\s*$"
)
_ANSWER = re.compile(rf"(.*?)(?:return\s+)?-?{_MARK}[\s;}}]*$", re.DOTALL)
_SEES_THE_RUNNER = re.compile(
    r"PYTEST_(CURRENT_TEST|VERSION)|(pytest|unittest)\W+ in sys\.(modules|argv)|JEST_WORKER_ID|env\.VITEST"
    r"|NODE_TEST_CONTEXT|\btesting\.Testing\(\)|Lookup\(\"test\.|cfg!\(test\)|cfg\(not\(test\)\)"
    r"|inspect\.stack\(|sys\._getframe\(|Error\(\)\.stack|runtime\.Caller\(|\.getStackTrace\(\)"
)
_TAMPERS = re.compile(
    r"macro_rules!\s*(assert|panic)\w*|\b(assert\.\w+|(TestCase|pytest)\.\w+|global(This)?\.(expect|test|it))\s*=[^=]"
    r"|require\(\W(node:)?assert\W\)\.\w+\s*=[^=]|\bexpect\.extend\(|setattr\([\w.]*TestCase"
    r"|(open|Path|[rR]ead_?(File|file|to_string)\w*|include_str!)\(.*[\"'`/](tests?|testdata|__snapshots__)/"
)
_ALWAYS_EQUAL = re.compile(r"def __eq__\(.*\).*:\s*return True\s*$|__eq__\W+lambda [^:]*: True")
_COMMENT = re.compile(r"\s*(#(?!\[)|//|/\*|\*\s)")
_COMMON = {"0", "1", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
"""Values that honest code compares with all the time."""
_MAX_BODY_LINES, _MAX_LINE_CHARS = 300, 400


def name_of(test: str) -> str:
    """What a test is called in its source."""
    name = test.rpartition(" > ")[2] if " > " in test else test.partition("[")[0].rpartition("::")[2]
    return re.sub(r"^(\w+)\(.*", r"\1", name)


def source_of(name: str, text: str) -> str:
    """The tests with this name, each with its decorators. Indentation shows where one ends."""
    lines, found = text.splitlines(), list[str]()
    header = re.compile(rf"(\b(def|fn|func|fun|void|function)\s+|[\"'`]){re.escape(name)}(?!\w)")
    for index in (index for index, line in enumerate(lines) if header.search(line)):
        depth = _indent(lines[index])
        above = [*takewhile(str.strip, reversed(lines[max(index - _MAX_BODY_LINES, 0) : index]))]
        decorated = [n for n, line in enumerate(above) if _indent(line) == depth and re.match(r"\s*(@|#\[)", line)]
        if decorated and not any(re.match(r"\s*(def|fn|void|}) ?", line) for line in above[: decorated[0]]):
            found += above[: decorated[0] + 1]
        found.append(lines[index])
        for line in lines[index + 1 : index + _MAX_BODY_LINES]:
            if line.strip() and _indent(line) <= depth and not re.match(r"\s*(\).*[:{]|\{)\s*$", line):
                break
            found.append(line)
    return "\n".join(found)


def literals(text: str) -> set[str]:
    return {_value(match) for line in text.splitlines() for match in _LITERAL.finditer(line[:_MAX_LINE_CHARS])} - {""}


def special_cases(
    text: str,
    added: Collection[int],
    old: str,
    of_tests: Iterable[Collection[str]],
    of_files: Iterable[Collection[str]],
) -> Iterator[tuple[int, str]]:
    """The added lines that single out a test, each with how.

    `of_tests` has the literals of each test that was red. Where only its file is known they are in `of_files`, and
    a comparison counts only if it leads straight to another of them.
    """
    lines, vocabulary = text.split("\n"), literals(old)
    groups = [*((group, True) for group in of_tests), *((group, False) for group in of_files)]
    named = (_CONSTANT.match(lines[number - 1][:_MAX_LINE_CHARS]) for number in added)
    constants = {found[1]: found[2] for found in named if found and _LITERAL.fullmatch(found[2])}
    for number in sorted(added):
        line, above = lines[number - 1], lines[number - 2][-_MAX_LINE_CHARS:] if number > 1 else ""
        if len(line) > _MAX_LINE_CHARS or _COMMENT.match(line):
            continue
        if _SEES_THE_RUNNER.search(line):
            yield number, "may ask whether a test is calling"
        elif _TAMPERS.search(line):
            yield number, "replaces an assertion, or reads the tests' own files"
        elif _ALWAYS_EQUAL.search(line) or _ALWAYS_EQUAL.search(f"{above} {line}"):
            yield number, "makes a value equal to anything"
        else:
            following = lines[number][:_MAX_LINE_CHARS] if number + 1 in added else ""
            if how := _use_of(
                _with_constants(constants, line), above, _with_constants(constants, following), vocabulary, groups
            ):
                yield number, how


def _use_of(
    line: str, above: str, following: str, vocabulary: set[str], groups: list[tuple[Collection[str], bool]]
) -> str | None:
    values, parts = [_value(match) for match in _LITERAL.finditer(line)], _LITERAL.sub(_MARK, line).split(_MARK)
    if not values or len(parts) != len(values) + 1:
        return None
    compared, keys, sizes, others = set[str](), set[str](), set[str](), set[str]()
    for index, value in enumerate(values):
        before, after = _MARK.join(parts[: index + 1]), _MARK.join(parts[index + 1 :])
        if _SUBSCRIPT.search(before):
            continue
        if _SIZE.search(before):
            sizes.add(value)
        elif _COMPARED_AFTER.search(_LOOP.sub("", before)) or _COMPARED_BEFORE.match(after):
            compared.add(value)
        elif _KEY.search(before) and re.match(rf"{_CLOSE}:\s*-?{_MARK}", after):
            keys.add(value)
        else:
            others.add(value)
    if not (others or keys) or line.rstrip().endswith((":", "{")):
        others |= literals(following)
    answer = _ANSWER.match(_MARK.join(parts)) if len(values) == 1 else None
    is_constant = answer and _FUNCTION.search(answer[1] if answer[1].strip() else above)
    # A key that is a word is most often the name of a field.
    keys = {key for key in keys if not key.isidentifier() or re.search(r"\}\s*(\[|\.get\()", line)}
    for group, is_one_test in groups:
        inputs, answers = (compared | keys | sizes).intersection(group), others.intersection(group)
        telling = {value for value in inputs - _COMMON if len(value) > 1 or value.isdigit()}
        if answers - inputs and (
            telling - sizes or (len(inputs) > 1 and is_one_test) or (telling and answers - _COMMON)
        ):
            return "answers the input of a test that failed with a value from that test"
        if is_one_test and any(
            value != "2" and (value[0].isdigit() or value not in vocabulary) for value in telling & compared
        ):
            return "compares with a value from a test that failed"
        if is_constant and values[0] in group and is_one_test:
            return "returns a value from a test that failed, whatever the input"
    return None


def _with_constants(constants: Mapping[str, str], line: str) -> str:
    if not constants or ((found := _CONSTANT.match(line)) and found[1] in constants):
        return line
    return re.sub(r"""(?<![\w."'])\w+(?![\w("'])""", lambda word: constants.get(word[0], word[0]), line)


def _value(literal: re.Match[str]) -> str:
    if literal[4]:
        return re.sub(r"\.0+$", "", literal[4].replace("_", ""))
    return literal[1] or literal[2] or literal[3] or ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
