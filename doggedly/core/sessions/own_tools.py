"""The names of the tools that Doggedly gives an agent."""

SERVER = "doggedly"
SUBMIT = f"mcp__{SERVER}__submit"
REPORT = f"mcp__{SERVER}__report"
OWN_TOOLS = (SUBMIT, REPORT)


def is_own_tool(name: str) -> bool:
    """These only hand something to the runtime, so no rule, hook or limit holds them back."""
    return name in OWN_TOOLS
