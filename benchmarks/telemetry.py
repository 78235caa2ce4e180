"""What telemetry and redaction cost a run's steps: the median of three whole runs, and redaction by itself.

python benchmarks/telemetry.py [STEPS]
"""

import json
import os
import socket
import statistics
import sys
import time
from collections.abc import Mapping

from home import temporary_client
from steps import lines, through_a_run

from doggedly.core.secrets import Redactor

SECRETS = {f"SERVICE_{n}_TOKEN": f"tok_{n}_8c1d55aa904f9a1c77e2" for n in range(20)}


def redaction_seconds(steps: list[str]) -> float:
    contents = [json.loads(step)["content"] for step in steps]
    redactor = Redactor(SECRETS)
    started = time.process_time()
    for content in contents:
        redactor.json(content)
    return (time.process_time() - started) / len(steps)


def main(count: int) -> None:
    steps = lines(count)
    with temporary_client() as (client, root), socket.socket() as closed:
        (root / "steps").write_text("\n".join(steps))
        closed.bind(("127.0.0.1", 0))
        plain = {name: os.environ[name] for name in ("PATH", "HOME")}
        cases: dict[str, Mapping[str, str]] = {
            "plain": {},
            "20 secrets": SECRETS,
            "a collector that is down": {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"},
        }
        rounds = [
            {name: through_a_run(client, root, len(steps), True, {**plain, **env}) for name, env in cases.items()}
            for _ in range(3)
        ]
    rates = {name: statistics.median(each[name] for each in rounds) for name in cases}
    for name, rate in rates.items():
        print(f"{name:28}{rate:9,.0f} steps/s{rate / rates['plain']:7.2f} x")
    print(f"redaction by itself: {redaction_seconds(steps) * 1e6:.1f} µs of CPU a step")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
