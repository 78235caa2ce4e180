"""The keys and values of a task file that are known but do not work yet. To build a feature is to delete its rows.

A place is a dotted path without list indices. A place within a strategy kind or validator type that does not work
starts with that kind or type. Words are separated by spaces.
"""

KEYS = {
    "": "resources spin_detection summarizer judge",
    "resources": (
        "max_total_hours max_total_tokens max_total_usd max_sessions max_steps_per_session max_minutes_per_session "
        "max_tokens_per_session stall_soft_seconds stall_hard_seconds"
    ),
    "spin_detection": (
        "enabled on_spin soft_exact_loop_threshold exact_loop_threshold exact_loop_window edit_revert_enabled "
        "score_plateau_window score_plateau_delta bucketed_hash_enabled bucketed_hash_soft_threshold "
        "bucketed_hash_hard_threshold bucketed_hash_window semantic_layer_enabled semantic_check_every_n_steps "
        "semantic_model"
    ),
    "summarizer": "enabled model trigger_at_context_pct max_tokens_per_summary",
    "judge": "type model allowed_tools thinking_budget reasoning_effort mcp_config_path extra",
    "hitl": "triggers notification_type notification_target require_acknowledgement",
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
    "decomposition.config": "decomposer_model max_attempts_per_goal max_subgoals",
    "pair.config": "max_rounds accept_threshold navigator_model",
    "self_critique.config": "max_rounds accept_threshold critic_type critic_model critic_command write_progress",
    # Validators.
    "test_suite.config": (
        "command test_dir test_glob min_test_count min_assertion_count min_exec_seconds timeout_seconds"
    ),
    "metric.config": "command threshold direction",
    "git.config": "min_commits max_revert_commits min_files_changed base_ref require_clean",
    "goal_graph.config": "min_completion_pct max_blocked_pct max_failed_goals require_no_cycles",
    "llm_judge.config": "rubric model threshold max_trajectory_steps",
}

VALUES = {
    "strategy.kind": "ralph tree monitor decomposition pair self_critique",
    "milestone_validators.type": "test_suite metric git goal_graph llm_judge",
    "milestone_validators.runs": "on_demand before_destructive_action",
    "environment.type": "podman docker e2b",
    "agent.type": "codex openhands",
}

MAXIMA = {
    "strategy.config.max_parallel": 1,
}


def keys_at(place: str) -> list[str]:
    return KEYS.get(place, "").split()


def values_at(place: str) -> list[str]:
    return VALUES.get(place, "").split()
