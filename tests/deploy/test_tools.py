"""The deployment files, given to the real programs that read them."""

import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.deployment import KUBERNETES, SETUP, documents, services, tool
from tests.support.paths import ROOT
from tests.support.servers.postgres import running_postgres
from tests.support.stack import until

REQUIRED = {"STORE_PASSWORD": "a", "TEMPORAL_DB_PASSWORD": "b", "DOGGEDLY_WEB_TOKEN": "c"}
REQUIRED |= {"TEMPORAL_API_KEY": "d", "HUB_TOKEN": "e"}
TOKEN = "0123456789abcdef"


def run(*command, env=None, **options):
    env = {"PATH": os.defpath} | (env or {})
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=250, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(*command, **env):
    with subprocess.Popen(command, env={"PATH": os.defpath} | env, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, 9)


def test_compose_reads_the_file_and_insists_on_each_secret(tmp_path):
    command = [tool("docker-compose"), "--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
    env = {"HOME": str(tmp_path)}
    done = run(*command, cwd=ROOT, env=env | REQUIRED)
    assert (done.returncode, done.stderr) == (0, "")
    read = json.loads(done.stdout)["services"]
    assert set(read) == set(services())
    binds = [each["source"] for service in read.values() for each in service.get("volumes", []) if "bind" in each]
    assert {Path(path).exists() for path in binds} == {True}
    for name in REQUIRED:
        assert name in run(*command, cwd=ROOT, env=env | REQUIRED | {name: ""}).stderr


def test_the_hub_takes_a_push_and_keeps_it_over_a_restart(p, tmp_path):
    url = f"git://127.0.0.1:{(port := free_port())}/{TOKEN}.git"
    command = ["sh", SETUP / "hub.sh", tmp_path / "hub", "--listen=127.0.0.1", f"--port={port}"]
    with serving(*command, HUB_TOKEN=TOKEN):
        until(lambda: run("git", "ls-remote", url).returncode == 0)
        p.git("push", "--quiet", url, "HEAD:refs/doggedly/a/b")
        guesses = [url.replace(TOKEN, guess) for guess in ("hub", "../hub", "")]
        assert [guess for guess in guesses if run("git", "ls-remote", guess).returncode == 0] == []
    with serving(*command, HUB_TOKEN=TOKEN):
        assert until(lambda: run("git", "ls-remote", url).stdout).endswith("\trefs/doggedly/a/b\n")


def test_the_namespace_is_set_up_through_the_proxy_which_wants_the_key(shared_home):
    shared_home.up()
    port, words = free_port(), services()["temporal-proxy"]["entrypoint"]
    here = ["--host=127.0.0.1", f"--port={port}", f"--ui-port={free_port()}"]
    here.append(f"--server={shared_home.state.server_address}")
    env = shared_home.env | {"TEMPORAL_ADDRESS": f"127.0.0.1:{port}", "TEMPORAL_TLS": "false", "RETENTION": "8760h"}
    with serving(sys.executable, *words[words.index("-m") :], *here, TEMPORAL_API_KEY=TOKEN):
        done = run("sh", SETUP / "namespace.sh", env=env | {"TEMPORAL_API_KEY": TOKEN})
        assert done.returncode == 0, done.stderr
        assert "needs its API key" in run("temporal", "workflow", "list", env=env).stderr


@pytest.mark.slow
def test_the_stores_login_opens_the_store_alone():
    with running_postgres() as server:
        with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
            connection.execute("CREATE DATABASE temporal")
        command = [tool("psql"), "-v", "ON_ERROR_STOP=1", "-f", SETUP / "databases.sql", server.url("temporal")]
        assert run(*command, env={"STORE_PASSWORD": "it's"}).stderr == ""
        with psycopg.connect(server.url("doggedly", "doggedly")) as connection:
            connection.execute("CREATE TABLE allowed ()")
        for database in ("temporal", "temporal_visibility"):
            with pytest.raises(psycopg.OperationalError, match="permission denied"):
                psycopg.connect(server.url(database, "doggedly"))


@pytest.fixture
def kubectl(tmp_path):
    """Talks to an API server of its own, which has no nodes."""
    etcd, api, client, openssl = map(tool, ("etcd", "kube-apiserver", "kubectl", "openssl"))
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(), tmp_path / "key.pem"
    run(openssl, "genrsa", "-out", key, "2048", check=True)
    (tmp_path / "tokens").write_text(f"{token},admin,1,system:masters\n")
    login = [
        f"--server=https://127.0.0.1:{port}",
        f"--token={token}",
        f"--certificate-authority={tmp_path}/apiserver.crt",
    ]

    def kubectl(*arguments, **options):
        return run(client, *login, *arguments, env={"HOME": str(tmp_path)}, **options)

    etcd_options = {"data-dir": tmp_path / "etcd", "unsafe-no-fsync": "true", "listen-peer-urls": peer}
    etcd_options |= {"listen-client-urls": store, "advertise-client-urls": store}
    etcd_options |= {"initial-advertise-peer-urls": peer, "initial-cluster": f"default={peer}"}
    api_options = {"etcd-servers": store, "cert-dir": tmp_path, "token-auth-file": tmp_path / "tokens"}
    api_options |= {"bind-address": "127.0.0.1", "advertise-address": "127.0.0.1", "secure-port": port}
    api_options |= {"endpoint-reconciler-type": "none", "service-account-issuer": "test"}
    api_options |= {"service-account-key-file": key, "service-account-signing-key-file": key}
    with ExitStack() as stack:
        for program, options in ((etcd, etcd_options), (api, api_options)):
            stack.enter_context(serving(program, *(f"--{name}={value}" for name, value in options.items())))
        until(lambda: kubectl("get", "--raw=/readyz").returncode == 0, 200)
        yield kubectl


@pytest.mark.slow
def test_kubernetes_admits_the_pods_as_restricted_and_the_scaling_policy(kubectl):
    kubectl("create", "namespace", "doggedly", check=True)
    kubectl("label", "namespace", "doggedly", "pod-security.kubernetes.io/warn=restricted", check=True)
    apply = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    done = kubectl(*apply, "--kustomize", KUBERNETES / "base")
    assert (done.stderr, done.stdout.count("deployment.apps/")) == ("", 3)

    # KEDA is not installed. It hands `behavior` on to an autoscaler, which the server can judge.
    built = documents(kubectl("kustomize", KUBERNETES / "autoscaled", check=True).stdout)
    [advanced] = [each["spec"]["advanced"] for each in built if "advanced" in each.get("spec", {})]
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "activity-worker"}
    spec = {"scaleTargetRef": target, "maxReplicas": 2} | advanced["horizontalPodAutoscalerConfig"]
    scaler = {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "a"},
        "spec": spec,
    }
    assert kubectl(*apply, "--namespace=doggedly", "--filename=-", input=json.dumps(scaler)).stderr == ""
