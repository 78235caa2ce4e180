"""The deployment files say only what the product understands."""

import re

import pytest
import typer

from doggedly.cli import app
from doggedly.core.placement import claim_queue
from doggedly.host.secrets.keys import KEYS_VARIABLE
from doggedly.host.settings import Settings
from doggedly.model.payloads.run import TASK_QUEUE
from doggedly.web.discovery import TOKEN_VARIABLE
from doggedly.worker.server import SEARCH_ATTRIBUTES, TUNING
from tests.support.deployment import SETUP, documents, manifests, services
from tests.support.paths import ROOT

COMMANDS = typer.main.get_command(app).commands
PODS = {name: each["spec"]["template"]["spec"] for name, each in manifests("Deployment").items()}
LINES = [
    *(service["command"] for service in services().values() if "build" in service and "command" in service),
    *(pod["containers"][0]["args"] for pod in PODS.values()),
]


@pytest.mark.parametrize("line", LINES, ids=" ".join)
def test_each_command_line_parses(line):
    name, *arguments = line
    assert COMMANDS[name].make_context(name, arguments).args == []


def test_each_variable_is_read_by_the_product():
    known = {*Settings().env(), KEYS_VARIABLE, TOKEN_VARIABLE}
    known |= {option.envvar for command in COMMANDS.values() for option in command.params}
    files = [ROOT / "docker-compose.yml", ROOT / "docs/operations.md", *(ROOT / "deploy").rglob("*")]
    named = {name for file in files if file.is_file() for name in re.findall(r"DOGGEDLY_[A-Z_]+", file.read_text())}
    assert "DOGGEDLY_HUB" in named
    assert named - known == set()


def test_compose_publishes_on_loopback_and_has_no_password_of_its_own():
    ports = [port for service in services().values() for port in service.get("ports", [])]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}
    variables = [pair for service in services().values() for pair in service.get("environment", {}).items()]
    secrets = [value for name, value in variables if re.search("PASSWORD|PWD|TOKEN|KEY|_STORE|_HUB", name)]
    assert secrets
    assert [value for value in secrets if not re.search(r"\$\{\w+:(\?|-\})", value)] == []


def test_a_worker_is_given_longer_to_stop_than_it_takes():
    usual = Settings.model_fields["grace_seconds"].default
    for name in ("workflow-worker", "activity-worker"):
        assert int(services()[name]["stop_grace_period"].removesuffix("s")) > usual
        env = {each["name"]: each["value"] for each in PODS[name]["containers"][0]["env"]}
        assert PODS[name]["terminationGracePeriodSeconds"] > float(env.get("DOGGEDLY_GRACE_SECONDS", usual))
        assert PODS[name]["containers"][0]["ports"][0]["containerPort"] == int(env["DOGGEDLY_HEALTH_PORT"])


def test_the_scalers_watch_the_queues_that_their_workers_serve():
    watched = {
        each["spec"]["scaleTargetRef"]["name"]: (trigger["metadata"]["taskQueue"], trigger["metadata"]["queueTypes"])
        for each in manifests("ScaledObject").values()
        for trigger in each["spec"]["triggers"]
    }
    assert watched == {"activity-worker": (claim_queue(), "activity"), "workflow-worker": (TASK_QUEUE, "workflow")}
    assert set(watched) < set(PODS)


def test_temporal_is_set_up_as_the_local_server_is():
    assert documents(SETUP / "temporal.yaml") == [{key: [{"value": value}] for key, value in TUNING.items()}]
    assert tuple(re.findall(r"--name (\w+)", (SETUP / "namespace.sh").read_text())) == SEARCH_ATTRIBUTES
