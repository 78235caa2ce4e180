"""The names of the tools that Doggedly gives an agent."""

SERVER = "doggedly"
SUBMIT = f"mcp__{SERVER}__submit"
REPORT = f"mcp__{SERVER}__report"
OWN_TOOLS = (SUBMIT, REPORT)


def is_own_tool(name: str) -> bool:
    """Whether this is our own server's submit or report tool, which no rule, hook or limit holds back."""
    return name in OWN_TOOLS
