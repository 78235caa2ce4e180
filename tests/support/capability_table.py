"""Writes the capability table in docs/agents.md from the agents' declarations."""

import re
import tomllib

from doggedly.activities.agents.protocol import CAPABILITIES
from doggedly.activities.agents.registry import capabilities_of, load_agent
from tests.support.paths import ROOT

MANUAL = ROOT / "docs" / "agents.md"


def updated(manual):
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["doggedly.agents"]
    agents = {name: declared for name in sorted(ours) if (declared := capabilities_of(load_agent(name)))}
    rows = [["Capability", "The agent", *(f"`{name}`" for name in agents)], ["---"] * (len(agents) + 2)]
    for name, meaning in CAPABILITIES.items():
        rows.append([f"`{name}`", meaning, *("yes" if name in declared else "no" for declared in agents.values())])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(
        r"(?s)(capability_table -->\n).*?(<!-- End)", lambda found: f"{found[1]}\n{table}\n{found[2]}", manual
    )


if __name__ == "__main__":
    MANUAL.write_text(updated(MANUAL.read_text()))
