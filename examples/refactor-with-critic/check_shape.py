"""Fails if a function in postage.py is long."""

import ast
from pathlib import Path

MAX_LINES = 12

for node in ast.walk(ast.parse(Path("postage.py").read_text())):
    if isinstance(node, ast.FunctionDef) and (lines := node.end_lineno - node.lineno + 1) > MAX_LINES:
        raise SystemExit(f"{node.name} has {lines} lines, and may have {MAX_LINES}.")
