"""The store's tests reach PostgreSQL in a container, whose image is made here of Debian's programs."""

import os
import re
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from doggedly.store.runs import Store
from tests.support.deployment import tool
from tests.support.servers import podman as engines
from tests.support.servers.postgres import IMAGE, any_postgres
from tests.support.stack import until

RECIPE = """
FROM {base}
ADD postgres.tar /
RUN ["bash", "-c", "mkdir -p /etc; echo postgres:x:999:999::/tmp:/bin/sh > /etc/passwd"]
USER 999
ENV PATH={programs}:/bin
CMD initdb -D /tmp/data -U $POSTGRES_USER -E UTF8 --no-sync \\
    && echo "host all all all $POSTGRES_HOST_AUTH_METHOD" >> /tmp/data/pg_hba.conf \\
    && echo "CREATE DATABASE $POSTGRES_DB" | postgres --single -D /tmp/data postgres \\
    && exec postgres -D /tmp/data -h 0.0.0.0 -k /tmp -F
"""


def build_image(podman, folder):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or pytest.skip("needs PostgreSQL")
    linked = [*(programs / name for name in ("initdb", "postgres", "psql")), programs / "../lib/plpgsql.so"]
    libraries = set(re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *linked], text=True)))
    with tarfile.open(folder / "postgres.tar", "w", dereference=True) as tar:
        for path in (
            *libraries,
            programs.parent,
            f"/usr/share/postgresql/{programs.parent.name}",
            "/usr/share/zoneinfo/UTC",
        ):
            tar.add(path, filter=lambda entry: None if "/bitcode" in entry.name or "/man" in entry.name else entry)
    (folder / "Containerfile").write_text(RECIPE.format(base=engines.IMAGE, programs=programs))
    podman("build", "--quiet", "--pull=never", "--network=none", "--tag", IMAGE, folder)


@pytest.mark.slow
def test_postgres_runs_in_a_container_where_the_engine_has_the_image(tmp_path_factory, tmp_path, monkeypatch):
    tool("podman")
    root = tmp_path_factory.mktemp("pod")
    with engines.own_podman(root) as podman:
        build_image(podman, tmp_path)
        address = f"unix://{root}/api"
        env = podman.env | {"PATH": f"{os.defpath}:/usr/sbin", "HOME": str(root)}
        with subprocess.Popen([root / "bin/podman", "system", "service", "--time=0", address], env=env) as service:
            try:
                until((root / "api").exists)
                monkeypatch.setenv("DOCKER_HOST", address)
                with any_postgres() as server, closing(Store(server.create())) as store:
                    assert store.ids(1) == []
                    assert podman("ps", "--format={{.Ports}}").startswith("127.0.0.1:")
                assert podman("ps", "--all", "--quiet") == ""
            finally:
                service.terminate()
