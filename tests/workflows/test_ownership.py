"""Only the kernel's parts may change the run's state, and no module of the package is on an import cycle."""

import ast
import graphlib
from pathlib import Path

import grimp
import pytest

import doggedly
from doggedly import strategy
from doggedly.model.payloads.run import RunState
from doggedly.workflows import primitives

WORKFLOWS = Path(doggedly.__file__).parent / "workflows"
OUTSIDE = [path for path in sorted(WORKFLOWS.rglob("*.py")) if path.parent.name != "runtime"]
MUTATORS = {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "sort", "update"}
KERNEL = ("kernel", "self.kernel", "self._kernel", "engine.kernel", "current()")


def is_in_kernel(node, aliases):
    text = ast.unparse(node)
    return any(text == name or text.startswith((f"{name}.", f"{name}[")) for name in aliases)


def aliases_in(function):
    """The kernel's own names, and the variables that are bound to one of its attributes."""
    names = set(KERNEL)
    for node in ast.walk(function):
        if isinstance(node, ast.Assign):
            target, value = node.targets[0], node.value
            both_tuples = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            for name, bound in zip(target.elts, value.elts, strict=True) if both_tuples else [(target, value)]:
                if isinstance(name, ast.Name) and isinstance(bound, ast.Attribute) and is_in_kernel(bound, names):
                    names.add(name.id)
    return names


def changed_object(node):
    """What a node assigns to, deletes from or mutates, or reads a private attribute of."""
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return node.value
    if isinstance(node, ast.Attribute) and (node.attr in MUTATORS or node.attr.startswith("_")):
        return node.value
    return None


def writes(source):
    functions = [
        node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    return [
        ast.unparse(node)
        for function in functions
        for aliases in [aliases_in(function)]
        for node in ast.walk(function)
        if (changed := changed_object(node)) and is_in_kernel(changed, aliases)
    ]


@pytest.mark.parametrize(
    "line",
    [
        "current().acceptance.head = 1",
        "kernel.options.answers |= more",
        "goals, n = kernel.goals, 1; goals.statuses['g'] = 1",
        "self._kernel.acceptance.test_changes.append(1)",
        "return kernel._state",
    ],
)
def test_a_write_is_found(line):
    assert len(writes(f"def f(): {line}")) == 1


def test_nothing_outside_the_runtime_writes_to_the_kernel():
    assert {path.name: found for path in OUTSIDE if (found := writes(path.read_text()))} == {}


def test_each_field_of_the_state_has_one_writer():
    writers = {field: set() for field in RunState.model_fields}
    for path in (WORKFLOWS / "runtime").glob("*.py"):
        for part in (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.ClassDef)):
            for node in ast.walk(part):
                if changed := changed_object(node):
                    words = ast.unparse(node).removeprefix("self._").replace("[", ".").split(".")
                    if words[0] == "state" and ast.unparse(changed) != "self":
                        writers[words[1]].add(part.name)
    assert writers["head"] == writers["proof"] == {"Acceptance"}
    assert {field: parts for field, parts in writers.items() if len(parts) > 1} == {}


def test_the_workflows_have_no_import_cycle():
    graph = grimp.build_graph("doggedly", cache_dir=None)
    modules = {name for name in graph.modules if name.startswith("doggedly.workflows")}
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == modules


def test_a_users_strategy_can_import_every_primitive():
    assert [name for name in primitives.__all__ if getattr(strategy, name) is not getattr(primitives, name)] == []
