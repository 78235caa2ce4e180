"""The keys and values of a task file that are known but do not work yet. To build a feature is to delete its rows.

A place is a dotted path without list indices. A place within a strategy kind or validator type that does not work
starts with that kind or type. Words are separated by spaces.
"""

KEYS = {
    "environment": "image mounts",
    "environment.mounts": "src dst",
    # Strategies.
    "ralph.config": "fixed_minutes_per_iter total_minutes mutable_paths metric early_stopping",
    "ralph.config.metric": "command measurement name direction",
    "ralph.config.early_stopping": "window delta",
    "tree.config": "width max_depth accept_threshold scorer_type scorer_command scorer_model prune_below",
    "monitor.config": (
        "trigger_command trigger_metric_command trigger_threshold trigger_direction poll_interval_seconds "
        "max_triggers responder_prompt_template"
    ),
}

VALUES = {
    "strategy.kind": "ralph tree monitor",
    "environment.type": "podman docker e2b",
    "agent.type": "codex openhands",
}


def keys_at(place: str) -> list[str]:
    return KEYS.get(place, "").split()


def values_at(place: str) -> list[str]:
    return VALUES.get(place, "").split()
