"""Whether a cluster's worker pays more for its hub late in a long run than early.

python benchmarks/fetches.py [GOALS]

A goal is what its activities do with the hub: two bring the mirror up to date, and a session stores two commits.
The remote is a bare repository on this machine, so the network's part is left out.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from home import report

from doggedly.workspace.cluster_sync import mirrored
from doggedly.workspace.hub import Hub
from doggedly.workspace.start import pin

MEASURED = 10


def main(count: int) -> None:
    env = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        root, identity = Path(folder), "-c user.name=Benchmark -c user.email=benchmark@localhost"
        start = (
            f"git init -q --bare remote && git init -q repo && git -C repo {identity} commit -qm Start --allow-empty"
        )
        subprocess.run(start, shell=True, cwd=root, check=True)
        url = str(root / "remote")
        origin = pin(
            root / "repo", run="run", ref="HEAD", dirty=False, copy=[], hubs=root / "hubs", env=env, remote=url
        )
        hub = Hub(origin, "run", env)
        assert hub.remote
        tree = hub.git.tree_of(origin.base)

        def goal(name: str) -> float:
            began = time.monotonic()
            mirrored(origin, "run", root / "hubs", url, env)
            hub.store(hub.make_commit(tree, [origin.base], name), name)
            hub.store(hub.make_commit(tree, [origin.base], f"{name}, squashed"))
            mirrored(origin, "run", root / "hubs", url, env)
            return time.monotonic() - began

        early = statistics.median(goal(f"early-{n}") for n in range(MEASURED))
        # The goals in between only leave their refs, three each.
        for n in range(count):
            commit = hub.make_commit(tree, [origin.base], str(n))
            names = (f"sess-{n}", f"kept-{n}", f"kept-{n}-squashed")
            hub.git.run(
                "update-ref", "--stdin", stdin="".join(f"update {hub.ref(it)} {commit}\n" for it in names).encode()
            )
        hub.remote.push(f"+{hub.refs}*:{hub.refs}*")
        late = statistics.median(goal(f"late-{n}") for n in range(MEASURED))
    figure = f"{late / early:.1f} x ({late * 1000:.0f} ms against {early * 1000:.0f} ms)"
    report(f"A cluster's git transfers, goal {count:,} against goal 5", figure)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
