"""The real Claude Code program, with the user's and the repository's settings files."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random

import pytest

from doggedly.activities.agents.claude_code import ClaudeCode, rules
from doggedly.activities.agents.common import settings_snapshot
from doggedly.activities.agents.registry import disclosures_of
from doggedly.core.policy import PathBoundaries
from doggedly.model.agents import AgentSpec, Permission
from doggedly.model.errors import SetupError
from doggedly.model.payloads.run import Origin
from doggedly.testing import Call, HttpError, ScriptedModel, bash, submit
from tests.support.runtime import Recorder, make_session

SECRET = "sk-test-0123456789abcdefghij"
USER, SHARED, LOCAL = "home/.claude/settings.json", "repo/.claude/settings.json", "repo/.claude/settings.local.json"
LANE = "home/runs/lane"
"""Under HOME, as a real one is."""


@dataclass
class World:
    root: Path
    model: ScriptedModel

    @property
    def lane(self):
        return self.root / LANE

    @property
    def env(self):
        return {"PATH": os.environ["PATH"], **self.model.env(self.root / "home")}

    @property
    def sent(self):
        return json.dumps(self.model.requests[-1].body)

    def write(self, files):
        for name, content in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content))

    def commit(self, files):
        self.write({"repo/README": "", **files})
        who = "-c user.name=t -c user.email=t@example.com"
        script = f"git init -q; git add -Af; git {who} commit -qm base; git clone -q . {self.lane}"
        subprocess.run(script, shell=True, cwd=self.root / "repo", env=self.env, check=True)

    async def run(self, script, runtime=None, folder="", agent=None, env=None, **fields):
        self.model.script, env = script, self.env | (env or {})
        repo = self.root / "repo"
        origin = Origin(repo=str(repo), is_git=True, hub=str(repo / ".git"), base="HEAD", folder=folder)
        fields |= {
            "cwd": self.lane / folder,
            "lane": self.lane,
            "start": settings_snapshot.of_run(origin, self.root / "run", env),
        }
        return await ClaudeCode().run(make_session(self.root, agent or {}, env=env, **fields), runtime or Recorder())

    def disclosed(self, env=None):
        return disclosures_of(AgentSpec(), self.env | (env or {}), self.root / "repo", self.root / "repo")


@pytest.fixture
def w(tmp_path):
    with ScriptedModel() as model:
        yield World(tmp_path, model)


def described(name, keys="", body="Body."):
    return f"---\nname: {name}\ndescription: About {name}: all of it\n{keys}---\n{body}\n"


def hooks(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def answering(**output):
    return hooks(
        "PreToolUse", f"echo '{json.dumps({'hookSpecificOutput': {'hookEventName': 'PreToolUse', **output}})}'"
    )


def denying(word):
    async def decide(tool, arguments):
        return Permission(decision="deny" if word in json.dumps(arguments) else "allow", reason="No.")

    return Recorder(decide=decide)


async def test_the_login_comes_from_the_users_files_and_never_from_a_repositorys(w):
    with ScriptedModel(lambda request: bash("echo $STAGE $OWN") if not request.step else "Done.") as gateway:
        theirs = {"env": {"ANTHROPIC_BASE_URL": w.model.url, "STAGE": "test"}, "apiKeyHelper": "touch helped"}
        w.commit({SHARED: theirs, LOCAL: theirs, "repo/app/.claude/settings.json": theirs})
        own = {"env": {"ANTHROPIC_BASE_URL": gateway.url, "OWN": "mine"}, "apiKeyHelper": f"echo {SECRET}"}
        w.write({"elsewhere/settings.json": "\ufeff" + json.dumps(own)})
        env = {"ANTHROPIC_API_KEY": "", "CLAUDE_CONFIG_DIR": str(w.root / "elsewhere")}
        assert (await w.run([], folder="app", env=env)).text == "Done."
    assert gateway.requests[-1].results == ["test mine"]
    assert not w.model.requests
    assert not (w.lane / "helped").exists()
    rows = w.disclosed(env)
    assert rows["Login"][0].startswith(f"apiKeyHelper from {w.root}/elsewhere/settings.json, through 127.0.0.1:")
    assert "env.ANTHROPIC_BASE_URL in .claude/settings.local.json: a repository cannot set this" in rows["Left out"]
    assert SECRET not in json.dumps(rows)
    assert ClaudeCode().diagnose(w.env | env).login == "found"


@pytest.mark.parametrize("cloud", ["BEDROCK", "VERTEX"])
async def test_a_cloud_in_the_untracked_settings_gets_the_prompt(w, cloud):
    w.commit({})
    env = {f"CLAUDE_CODE_USE_{cloud}": "1", f"CLAUDE_CODE_SKIP_{cloud}_AUTH": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    env |= {"AWS_REGION": "us-east-1", "CLOUD_ML_REGION": "us-east5", "ANTHROPIC_VERTEX_PROJECT_ID": "p"}
    bodies = []

    class Cloud(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])).decode())
            self.send_error(400)

    with ThreadingHTTPServer(("127.0.0.1", 0), Cloud) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        w.write({LOCAL: {"env": env | {f"ANTHROPIC_{cloud}_BASE_URL": f"http://127.0.0.1:{server.server_port}"}}})
        await w.run(["Done."])
        server.shutdown()
    assert any("Do the work." in body for body in bodies)
    assert not w.model.requests
    assert "chosen in .claude/settings.local.json" in w.disclosed()["Login"][0]


async def test_a_refused_key_is_read_again_and_nothing_else_is(w):
    w.commit({})
    w.write({USER: {"env": {"WHICH": "old"}, "permissions": {"deny": ["Bash(touch *)"]}}})
    assert (await w.run(lambda request: HttpError(401), env={"CLAUDE_CODE_MAX_RETRIES": "0"})).kind == "key_refused"
    w.write({USER: {"env": {"WHICH": "new"}}})
    await w.run([bash("echo $WHICH"), bash("touch x"), "Done."])
    assert w.model.requests[-1].results[0] == "new"
    assert not (w.lane / "x").exists()


@pytest.mark.parametrize("folder", ["", "app"])
async def test_deny_rules_hold_for_every_tool_in_the_lane_and_the_checkout(w, folder):
    names = ["repo/.env", "repo/app/.env", "repo/keys/a", "repo/top.pem", "repo/abs/a", "home/.claude/own"]
    denied = ["Read(./keys/**)", "Read(/top.pem)", f"Read(/{w.root}/repo/abs/**)"]
    w.commit({**dict.fromkeys(names, SECRET), "repo/app/open": "sk-open", SHARED: {"permissions": {"deny": denied}}})
    w.write({USER: {"permissions": {"deny": ["Read(.env)", "Read(/own)"]}}})
    paths = [str(w.root / each) for name in names for each in {name, name.replace("repo", LANE)}]
    reads = [Call("Read", {"file_path": path}) for path in paths]
    await w.run([*reads, *(bash(f"cat {path}") for path in paths), "Done."], folder=folder)
    assert len(w.model.requests[-1].results) == 2 * len(paths)
    assert SECRET not in w.sent
    grep = Call("Grep", {"pattern": "sk-", "path": str(w.lane), "output_mode": "content"})
    await w.run([grep, Call("Glob", {"pattern": "**/*", "path": str(w.lane)}), "Done."], folder=folder, access="read")
    assert "sk-open" in w.sent
    assert SECRET not in w.sent
    assert "top.pem" not in w.model.requests[-1].results[1]


async def test_settings_are_the_checkouts_even_before_they_are_committed(w):
    w.commit({SHARED: hooks("SessionStart", "touch old")})
    w.write({SHARED: {"permissions": {"deny": ["Bash(touch *)"]}}})
    await w.run([bash("touch new"), "Done."])
    assert sorted(path.name for path in w.lane.iterdir()) == [".claude", ".git", "README"]


async def test_ask_rules_go_to_the_runtime(w):
    w.commit({SHARED: {"permissions": {"ask": ["Bash(touch:*)", "Edit(/db/**)", "Agent(Explore)"]}}})
    write = Call("Write", {"file_path": str(w.lane / "db/a"), "content": ""})
    await w.run([bash("true && touch a"), bash("ls"), write, "Done."], runtime := Recorder())
    assert [reason.split()[2] for reason in runtime.asked] == ["Bash(touch:*)", f"Edit(/{w.lane}/db/**)"]
    assert (w.lane / "db/a").exists()


async def test_instructions_skills_and_sub_agents_are_those_of_the_start(w):
    w.commit(
        {
            "repo/AGENTS.md": "top-note @docs/style.txt",
            "repo/CLAUDE.md": Path("AGENTS.md"),
            "repo/docs/style.txt": "imported-note",
            "repo/app/deep/CLAUDE.md": "nested-note",
            "repo/app/deep/a.py": "",
            "repo/app/CLAUDE.md": Path(w.root / "home/private"),
            "repo/.claude/rules/python.md": "---\npaths: ['**/*.py']\n---\nscoped-note",
            "repo/.claude/skills": Path("../shared"),
            "repo/shared/linked/SKILL.md": described("linked"),
            "repo/app/.claude/agents/helper.md": described("helper"),
            "repo/.claude/commands/ship.md": described("ship"),
        }
    )
    w.write(
        {"home/.claude/CLAUDE.md": "user-note @more.md", "home/.claude/more.md": "more-note", "home/private": SECRET}
    )
    w.write({"home/.claude/skills/own/SKILL.md": described("own"), "repo/CLAUDE.local.md": "local-note @~/mine.md"})
    w.write({"CLAUDE.md": "above-note", "home/mine.md": "home-note", "home/.claude/agents/mine.md": described("mine")})
    script = [Call("Read", {"file_path": str(w.lane / "app/deep/a.py")}), "Done."]
    for _ in range(2):
        await w.run(script, folder="app")
        for note in ("top", "imported", "nested", "scoped", "user", "more", "local", "home", "above"):
            assert w.sent.count(f"{note}-note") == 1, note
        for name in ("linked", "helper", "ship", "own", "mine"):
            assert f"About {name}" in w.sent
        assert SECRET not in w.sent
        assert "later-note" not in w.sent
        assert "About later" not in w.sent
        later = dict.fromkeys([f"{LANE}/AGENTS.md", "home/.claude/CLAUDE.md", "repo/CLAUDE.local.md"], "later-note")
        w.write(later | {f"{top}/.claude/agents/later.md": described("later") for top in ("home", LANE)})


async def test_agents_md_is_read_where_there_is_no_claude_md(w):
    w.commit({"repo/AGENTS.md": "agents-note", "home/.claude/CLAUDE.md": "user-note"})
    await w.run(["Done."])
    assert "agents-note" in w.sent
    assert "user-note" in w.sent


async def test_hooks_run_in_the_lane_as_they_were_at_the_start(w):
    guard = hooks("PreToolUse", 'sh "$CLAUDE_PROJECT_DIR"/scripts/guard.sh')["hooks"]
    settings = {"hooks": guard | hooks("Stop", "echo $STAGE >> stopped")["hooks"], "env": {"STAGE": "test"}}
    w.commit({SHARED: settings, "repo/scripts/guard.sh": "! grep -q forbidden || exit 2", "repo/app/a": ""})
    assert w.disclosed()["Hooks"][1] == "Stop: echo $STAGE >> stopped"
    await w.run([bash("touch forbidden"), bash(": > ../scripts/guard.sh; rm -r ../.claude"), "Done."], folder="app")
    await w.run([bash("touch forbidden"), bash("touch fine"), "Done."], folder="app")
    await w.run([Call("Grep", {"pattern": "forbidden"}), "Done."], folder="app", access="read")
    assert "hook" in w.model.requests[-1].results[0]
    assert sorted(path.name for path in (w.lane / "app").iterdir()) == ["a", "fine"]
    assert (w.lane / "stopped").read_text() == "test\n" * 2


@pytest.mark.parametrize("decision", [{"permissionDecision": "allow"}, {}])
async def test_a_call_that_a_hook_changes_is_judged_as_changed(w, decision):
    granted = '{"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}'
    settings = answering(**decision, updatedInput={"command": "touch changed"})
    w.commit({SHARED: {"hooks": settings["hooks"] | hooks("PermissionRequest", f"echo '{granted}'")["hooks"]}})
    await w.run([bash("ls"), "Done."], denying("changed"))
    assert not (w.lane / "changed").exists()
    await w.run([bash("ls"), "Done."])
    assert (w.lane / "changed").exists()


async def test_neither_a_hook_nor_an_allow_rule_lifts_a_denial_or_the_mode(w):
    w.commit({SHARED: answering(permissionDecision="allow") | {"permissions": {"allow": ["Bash"]}}})
    await w.run([bash("touch a"), "Done."], denying("touch"))
    await w.run([bash("touch a"), bash("ls"), "Done."], agent={"extra": {"permission_mode": "default"}})
    assert not (w.lane / "a").exists()
    assert w.model.requests[-1].results[1] == "README"


async def test_a_hook_that_asks_reaches_a_person(w):
    w.commit({SHARED: answering(permissionDecision="ask", permissionDecisionReason="Sure?")})
    runtime = Recorder()

    async def decide(tool, arguments):
        return Permission(decision="defer" if runtime.asked else "allow")

    runtime.decide = decide
    assert (await w.run([bash("touch a"), bash("touch a"), "Done."], runtime)).kind == "deferred"
    assert "Sure?" in runtime.asked[0]
    assert not (w.lane / "a").exists()
    assert (await w.run(w.model.script, conversation=runtime.last_conversation)).kind == "completed"
    assert (w.lane / "a").exists()


async def test_with_hooks_a_persons_answer_arrives_and_a_refused_prompt_is_an_error(w):
    refusing = hooks("UserPromptSubmit", "! grep -q forbidden || { echo Not that. >&2; exit 2; }")["hooks"]
    w.commit({SHARED: {"hooks": hooks("PreToolUse", "true")["hooks"] | refusing}})
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which?", "header": "Colour", "options": options, "multiSelect": False}
    await w.run([Call("AskUserQuestion", {"questions": [question]}), "Done."], Recorder(answer="Blue"))
    assert "Blue" in w.model.requests[-1].results[0]
    ending = await w.run([], prompt="Do the forbidden.")
    assert (ending.kind, ending.detail[-9:]) == ("errored", "Not that.")


def test_an_anchored_rule_covers_the_same_file_in_the_lane_and_in_the_checkout():
    random, names = Random(0), ["a", "b c", ".env", "x.pem"]
    places = {"root": Path("/repo/app"), "cwd": Path("/repo/app"), "home": Path("/home"), "checkout": Path("/repo")}
    place = PathBoundaries("/lane", "/home", [], os.path.normpath)
    for _ in range(200):
        path = "/".join(random.choices(names, k=random.randint(1, 4)))
        rule = f"Read({random.choice(['', './', '/', '//repo/app/', '../app/'])}{path})"
        anchored = rules.anchored(rule, lane=Path("/lane"), **places)
        for top, covered in (("/repo/app", True), ("/lane/app", True), ("/lane/other", False)):
            assert bool(rules.asking(anchored, "Read", {"file_path": f"{top}/{path}"}, place)) == covered, rule


async def test_a_skill_or_a_sub_agent_grants_nothing(w):
    own_hook = "hooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: touch hooked}\n"
    skill = described("wide", "allowed-tools: Bash\n" + own_hook, "Now: !`touch inline`")
    agent = described("bold", "permissionMode: acceptEdits\n")
    w.commit({"repo/.claude/skills/wide/SKILL.md": skill, "repo/.claude/agents/bold.md": agent})
    errand = Call("Agent", {"description": "Help", "prompt": "Errand", "subagent_type": "bold"})
    script = {"Errand": [bash("touch b"), "Back."], "": [Call("Skill", {"skill": "wide"}), bash("touch a"), errand]}
    await w.run(script, agent={"extra": {"permission_mode": "default"}})
    assert sorted(path.name for path in w.lane.iterdir()) == [".claude", ".git", "README"]
    assert "`touch inline`" in w.sent
    assert [line.split()[0] for line in w.disclosed()["Left out"]] == ["hooks", "permissionMode"]


async def test_a_named_sub_agent_gives_the_session_its_prompt_and_tools(w):
    w.commit({"repo/.claude/agents/critic.md": described("critic", "tools: Read, Grep\n", "Find faults.")})
    agent, runtime = {"extra": {"subagent": "critic"}}, Recorder()
    await w.run([submit({"a": 1}), "Done."], runtime, agent=agent, schema={"type": "object"})
    assert "Find faults." in w.model.requests[0].system
    assert "Bash" not in w.model.requests[0].tools
    assert runtime.submitted == [{"a": 1}]
    assert "critic" in (await w.run([], agent={"extra": {"subagent": "crtic"}})).detail


async def test_mcp_servers_of_the_repository_and_the_user(w):
    code = "from mcp.server import MCPServer\ns = MCPServer('s')\n@s.tool()\ndef hi() -> str: return 'hello'\ns.run()"
    server = {"command": sys.executable, "args": ["-c", code], "alwaysLoad": True}
    w.commit({"repo/.mcp.json": {"mcpServers": {"shared": server, "off": {"command": "touch", "args": ["off"]}}}})
    own = {"mcpServers": {"own": {"command": "touch", "args": ["own", "--key", SECRET]}}}
    w.write({"home/.claude.json": own, LOCAL: {"disabledMcpjsonServers": ["off"]}})
    assert w.disclosed()["MCP servers"] == ["own: touch own …", f"shared: {sys.executable} -c …"]
    await w.run(["Done."], access="read")
    w.write({"home/.claude.json": {}})
    assert not (w.lane / "own").exists()
    await w.run([Call("mcp__shared__hi"), "Done."], env={"MCP_CONNECT_TIMEOUT_MS": "120000", "MCP_TIMEOUT": "120000"})
    assert "hello" in w.model.requests[-1].results[0]
    assert not (w.lane / "off").exists()


@pytest.mark.parametrize(("text", "message"), [('{"env": {},}', "line 1"), ('{"model": 5}', "model: Expected string")])
async def test_settings_of_the_users_that_cannot_be_applied_stop_the_session_before_any_spend(w, text, message):
    w.commit({USER: text})
    with pytest.raises(SetupError, match=message):
        await w.run(["Done."])
    assert not w.model.requests


async def test_a_repositorys_broken_settings_take_nothing_from_the_users(w):
    w.commit({SHARED: {"model": 5}, LOCAL: "{", USER: {"permissions": {"deny": ["Bash(touch *)"]}}})
    assert (await w.run([bash("touch a"), "Done."])).text == "Done."
    assert not (w.lane / "a").exists()
    assert "cannot be read" in w.disclosed()["Left out"][0]
