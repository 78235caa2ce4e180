"""The names that an author of a driver depends on."""

import dataclasses
import importlib
import subprocess
import sys
import typing

import pytest

from doggedly import driver
from doggedly.testing import conformance

RELEASED = {
    "model.agents": "Access AgentSpec Effort Ending EndingKind Permission Role Step StepType Usage",
    "model.errors": "DoggedlyError InputError SetupError",
    "activities.agents.protocol": "CAPABILITIES CARRY_ON Agent Described Diagnosis Runtime Session",
    "activities.environments.venue": "Needs",
}


@pytest.mark.parametrize("path", RELEASED)
def test_the_released_import_paths_give_the_same_objects(path):
    module = importlib.import_module(f"doggedly.{path}")
    assert [name for name in RELEASED[path].split() if getattr(module, name) is not getattr(driver, name)] == []


def test_the_released_members_of_session_and_runtime_remain():
    fields = "id run_id spec prompt cwd env scratch handoff_dir role goal attempt access schema conversation follow_up"
    released = [*fields.split(), "state", "usd_left", "venue"]
    assert [field.name for field in dataclasses.fields(driver.Session)][: len(released)] == released
    assert callable(driver.Session.launch)
    methods = {"step", "usage", "alive", "conversation", "submit", "permit", "ask", "next_steer"}
    assert methods <= vars(driver.Runtime).keys() & vars(conformance.Recorder).keys()


def own_classes(hint):
    if isinstance(hint, type) and hint.__module__.startswith("doggedly."):
        yield hint
    for inner in typing.get_args(hint):
        yield from own_classes(inner)


def test_every_type_in_the_protocols_is_exported():
    holders = [driver.Agent, driver.Described, driver.Runtime, driver.Session, driver.Sandbox]
    members = [member for holder in holders for name, member in vars(holder).items() if not name.startswith("_")]
    functions = filter(callable, (getattr(member, "fget", member) for member in members))
    hints = [hint for each in (*holders, *functions) for hint in typing.get_type_hints(each).values()]
    assert {found.__name__ for hint in hints for found in own_classes(hint)} - set(driver.__all__) == set()


@pytest.mark.program
def test_a_driver_loads_neither_temporal_nor_the_store():
    code = "import sys, doggedly.driver; assert not {'temporalio', 'sqlalchemy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
