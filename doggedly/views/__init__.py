"""Pure functions from events to what people see."""
