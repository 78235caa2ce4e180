"""Pure decisions, with no I/O and no Temporal. Workflows and activities apply them."""
