"""Opens or loads a conversation, with the model and effort that the task asks for."""

from acp import RequestError
from acp.connection import Connection

from doggedly.activities.agents.acp.calls import Json
from doggedly.activities.agents.acp.dialect import AUTH_REQUIRED, Dialect
from doggedly.activities.agents.common.settings import nearest
from doggedly.model.errors import SetupError

VERSION = 1
KEYS = {"model": "agent.model", "thought_level": "agent.reasoning_effort"}


async def open_conversation(connection: Connection, dialect: Dialect) -> str:
    session = dialect.session
    initialized = await connection.send_request("initialize", {"protocolVersion": VERSION, "clientCapabilities": {}})
    if (version := initialized.get("protocolVersion")) != VERSION:
        raise SetupError(f"The agent speaks version {version} of ACP, and Doggedly speaks version {VERSION}.")
    capabilities = initialized.get("agentCapabilities") or {}
    parameters = {"cwd": str(session.cwd), "mcpServers": (servers := dialect.wire_servers())}
    for server in servers:
        if "type" in server and not (capabilities.get("mcpCapabilities") or {}).get(server["type"]):
            raise SetupError(f"The agent cannot reach the MCP server {server['name']} by {server['type']}. Use stdio.")
    state = None
    if session.conversation and capabilities.get("loadSession") and dialect.resumed_at_launch() is None:
        try:
            loaded = await connection.send_request("session/load", parameters | {"sessionId": session.conversation})
            state = (loaded or {}) | {"sessionId": session.conversation}
        except RequestError as error:  # Agents have no common code for a conversation that is gone.
            if error.code == AUTH_REQUIRED:
                raise
    state = state or await connection.send_request("session/new", parameters)
    for category, value in dialect.choices().items():
        if value is not None:
            state |= await _choose(connection, state, category, value) or {}
    return str(state["sessionId"])


async def _choose(connection: Connection, state: Json, category: str, value: str) -> Json | None:
    option = next((option for option in state.get("configOptions") or [] if option.get("category") == category), None)
    if option is None:
        raise SetupError(f"{KEYS[category]}: the agent offers no such choice. Remove the key, or use its own settings.")
    offered = [choice["value"] for group in option["options"] for choice in group.get("options", [group])]
    if value not in offered:
        raise SetupError(f"{KEYS[category]}: the agent does not offer {value!r}. {nearest(value, offered)}")
    choice = {"sessionId": state["sessionId"], "configId": option["id"], "value": value}
    changed: Json | None = await connection.send_request("session/set_config_option", choice)
    return changed
