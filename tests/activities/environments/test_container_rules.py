import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.activities.environments import container_rules
from doggedly.core.tasks.faults import InvalidInput
from doggedly.core.tasks.parse import parse_task
from doggedly.model.task.environment import Environment, Mount

BOX = {"type": "podman", "image": "python:3.12"}


@pytest.mark.parametrize(
    ("environment", "said"),
    [
        ({"type": "docker"}, "needs an `image`"),
        ({"image": "python"}, "`image` is for containers"),
        ({"network": "none", "sandbox": False}, "`network` needs the sandbox"),
        ({"network": ["https://example.com"]}, "is not a host"),
        ({"sandbox": "maybe"}, "auto, true or false"),
        (BOX | {"network": ["example.com"]}, "cannot be limited to hosts"),
        (BOX | {"image": "--privileged"}, "name of an image"),
        (BOX | {"mounts": [{"src": "a", "dst": "data"}]}, "absolute path"),
        (BOX | {"mounts": [{"src": "a", "dst": "/a/.."}]}, "absolute path"),
        (BOX | {"mounts": [{"src": "a", "dest": "/b"}]}, "Did you mean `dst`?"),
        (BOX | {"pass_env": ["A=1"]}, "names of variables alone"),
        (BOX | {"limits": {"memory": 512}}, "with its unit"),
    ],
)
def test_a_mistake_is_named(environment, said):
    with pytest.raises(InvalidInput) as error:
        parse_task({"prompt": "Work.", "environment": environment})
    assert said in " ".join(map(str, error.value.faults))


@pytest.mark.parametrize(
    ("src", "read_only", "refused"),
    [
        ("/u", True, True),
        ("/u/state/runs", True, True),
        ("/u/state2", False, False),
        ("/u/repo/data", True, False),
        ("/u/repo/data", False, True),
    ],
)
def test_no_mount_shows_the_home_or_changes_the_checkout(src, read_only, refused):
    assert bool(container_rules.unmountable(Mount(src=src, read_only=read_only), "/u/state", "/u/repo")) == refused


def test_each_engine_keeps_the_users_id():
    podman, docker = (
        container_rules.options(Environment(type=t, image="a"), [], 501, 20) for t in ("podman", "docker")
    )
    assert "--user=501:20" in docker
    assert set(podman) ^ set(docker) == {"--userns=keep-id", "--http-proxy=false"}


@pytest.mark.program
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text(st.sampled_from("a é'\"$`\\\n;(){}*~")))
def test_a_value_reaches_the_process_unchanged(value):
    script = container_rules.exports({"A": value, "B;exit": ""}) + 'printf %s "$A"'
    assert subprocess.check_output(["/bin/sh", "-c", script], env={}) == os.fsencode(value)
