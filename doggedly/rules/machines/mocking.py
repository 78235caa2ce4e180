"""How a mock run walks a machine with no agent."""

from doggedly.rules.machines.definition import Final, Machine, exits_of, targets_of


def exits_toward_success(machine: Machine, state: str) -> list[str]:
    """A state's exits, the one with the shortest path to success first."""
    near = [name for name, node in machine.states.items() if isinstance(node, Final) and node.outcome == "success"]
    for reached in near:
        near += [name for name, node in machine.states.items() if name not in near and reached in targets_of(node)]

    def distance(exit: str) -> int:
        way = exits_of(machine.states[state])[exit]
        targets = [way.to] if way.to else [route.to for route in way.routes]
        return min((near.index(target) for target in targets if target in near), default=len(near))

    return sorted(exits_of(machine.states[state]), key=distance)
