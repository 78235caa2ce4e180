"""A podman with storage of its own, and an image made of this machine's programs."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from doggedly.activities.agents.claude_code.launch import program as claude
from tests.support.paths import ROOT

IMAGE = "localhost/doggedly-test"
PROGRAMS = ROOT / ".programs"

_PROGRAMS = "bash sh cat env git grep head ln ls mkdir rm setsid sleep tail touch uname wc"
_PACKAGES = Path(pytest.__file__).parents[1]
_STDLIB = Path(sysconfig.get_path("stdlib"))
PYTHON = [{"src": str(folder), "read_only": True} for folder in (_STDLIB, _PACKAGES)]
"""The mounts with which the image's python3 works, and has pytest."""


class Podman:
    def __init__(self, root):
        self.root, self.program = root, shutil.which("podman")
        self.env = {"CONTAINERS_CONF": str(root / "containers.conf"), "CONTAINERS_STORAGE_CONF": str(root / "s.conf")}
        (root / "containers.conf").write_text(f"""
            [containers]
            default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]  # Its own may exceed the hard limits.
            netns = "slirp4netns"
            [network]
            network_config_dir = "{root}/networks"
            [engine]
            runtime = "runc"
            cgroup_manager = "cgroupfs"
            events_logger = "none"
            tmp_dir = "{root}/tmp"
        """)
        (root / "s.conf").write_text(f"""
            [storage]
            driver = "overlay"
            graphroot = "{root}/images"
            rootless_storage_path = "{root}/images"
            runroot = "{root}/run"
        """)

    def __call__(self, *args):
        env = self.env | {"PATH": f"{os.defpath}:/usr/sbin", "HOME": str(self.root)}
        return subprocess.check_output([self.root / "bin/podman", *args], env=env, text=True, timeout=200)

    def containers(self):
        return self("ps", "--all", "--quiet", "--filter=label=doggedly.run").split()


@contextmanager
def own_podman(root):
    podman, prefix = Podman(root), ""
    with ExitStack() as stack:
        if os.getuid() == 0:
            # Root's podman mounts things and writes in system folders, so it gets a view of the machine to itself.
            script = "for d in /run /var/lib /dev/shm; do mount -n -t tmpfs none $d || exit; done; echo ready; exec cat"
            command = ["unshare", "--mount", "--propagation=private", "sh", "-c", script]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            # It outlives a Ctrl-C, for the clean-up, and ends when its input does.
            holder = stack.enter_context(subprocess.Popen(command, start_new_session=True, **pipes))
            assert holder.stdout.readline() == b"ready\n"
            prefix = f"nsenter --mount=/proc/{holder.pid}/ns/mnt"
        (root / "bin").mkdir()
        (root / "bin/podman").write_text(f'#!/bin/sh\nexec {prefix} {podman.program} "$@"\n')
        (root / "bin/podman").chmod(0o755)
        _pack(root / "image.tar")
        podman("import", "--quiet", f"--change=ENV PYTHONPATH={_PACKAGES}", root / "image.tar", IMAGE)
        stack.callback(podman, "rmi", "--force", IMAGE)
        yield podman


def boxed(p, podman, *mounts, **keys):
    """An environment in which $MARKS works."""
    p.env |= podman.env | {"PATH": f"{podman.root / 'bin'}:{p.env['PATH']}"}
    mounts = [{"src": "marks", "dst": "/marks"}, *mounts]
    return {"type": "podman", "image": IMAGE, "mounts": mounts, "env": {"MARKS": "/marks"}} | keys


def _pack(archive):
    python = Path(sys.executable).resolve()
    files = {f"/bin/{name}": shutil.which(name, path=os.defpath) for name in _PROGRAMS.split()} | {str(python): python}
    agents = [claude(), *_PACKAGES.glob("pydantic_core/*.so"), *PROGRAMS.glob("node/node_modules/.bin/copilot-*")]
    linked = [*files.values(), *agents, *_STDLIB.glob("lib-dynload/[!_]*.so"), *_STDLIB.glob("lib-dynload/_[bchlsu]*")]
    listing = subprocess.run(["ldd", *linked], capture_output=True, text=True).stdout
    libraries = re.findall(r"(/\S+) \(0x", listing)
    libc = next(Path(library) for library in libraries if "/libc.so" in library)
    # Copilot and OpenHands bring code that is linked to parts of an older glibc.
    files |= {str(path): path for path in (*libraries, libc.with_name("libutil.so.1"), libc.with_name("librt.so.1"))}
    with tarfile.open(archive, "w", dereference=True) as tar:
        for name, source in files.items():
            tar.add(source, name)
        link, folder = tarfile.TarInfo("usr/local/sbin/python3"), tarfile.TarInfo("tmp")
        link.type, link.linkname = tarfile.SYMTYPE, str(python)
        folder.type, folder.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(link)
        tar.addfile(folder)
