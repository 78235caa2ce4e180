"""The commands here are only text: none of them is run."""

import posixpath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from doggedly.core.policy import PathBoundaries, decide, describe_call
from doggedly.model.task.permissions import Permissions

LANE = "/tmp/state/lanes/one"


def resolve(path):
    path = posixpath.normpath(path)
    return path.replace(f"{LANE}/link", "/srv", 1) if f"{path}/".startswith(f"{LANE}/link/") else path


PLACE = PathBoundaries(LANE, "/home/me", ["/tmp"], resolve, guarded=["/tmp/state", "/tmp/checkout"])


def call(tool, arguments, *, allow=(), ask=(), deny=(), **options):
    return decide(Permissions(allow=allow, ask=ask, deny=deny), tool, arguments, PLACE, **options)


def bash(command, **options):
    return call("Bash", {"command": command}, **options).action


ORDINARY = [
    "pip install -e . && python -m pytest -q 2>&1 | tail -20",
    "rm -rf build node_modules/* /tmp/scratch link",
    "git commit -am 'then git push; sudo make install' && git stash push",
    'grep -rn "git push" /etc > /tmp/found 2>/dev/null # && git push',
    "git commit -m \"$(cat <<'EOF'\nDon't (yet) git push\n\n`sudo` > /etc/x\nEOF\n)\"",
    "cat > notes.md <<-EOF\n\tgit push\n\tEOF\nls",
    "cp /etc/hosts . && ln -s /usr/bin/python3 py && sed -i '/etc/d' hosts",
    "(cd /etc && ls); cd /usr | cat; rm x",
    "cd /etc && cat passwd && cd - && touch x",
    'd=$(mktemp -d); cp a "$d/"; rm -rf "$d"',
    'for f in src/*.py; do sed -i s/a/b/ "$f"; done',
    'for i in $(seq 3); do make > "$i.log"; done; make > "out/$NAME.txt"',
    "find . -name '*.pyc' | xargs rm -f; grep -rl old src | xargs sed -i s/old/new/",
    "find . -type d -name __pycache__ -exec rm -rf {} +; find /tmp -name '*.log' -delete",
    'git ls-files | while IFS= read -r f; do chmod 644 "$f"; done',
    'cd "$(git rev-parse --show-toplevel)" && make 2> >(tee log) >&2',
    "[[ $a > /b && -f x ]] && echo $((1 > 0)); case $x in sudo) ls;; esac",
    'command -v sudo; eval "$(pyenv init -)"; $PYTHON -m pytest',
    "npm publish --dry-run; gh pr view 3; gh api repos/a/b; docker build -t push .; git -C /srv log",
    "echo it's",
    "",
]
DESTRUCTIVE = [
    "git push",
    "/usr/bin/git -C sub -c a=b 'push' origin",
    "git \\\n push",
    "make\r\ngit push\r\n",
    "if true; then git push; fi",
    "f() { git push; }; f",
    'echo "$(git push)" `true`',
    "echo ${x:-`git push`}",
    "echo $(case a in a) git push;; esac)",
    "cat <<EOF\n$(git push)\nEOF",
    "cat <<EOF\ndata\nEOF\ngit push",
    "bash <<EOF\ngit push\nEOF",
    "echo 'git push' | sh",
    "A=1 env B=2 nohup timeout -k 1 5 bash -euo pipefail -c 'eval \"git push\"' &",
    'C="git push"; $C',
    "git $WHAT",
    "git push\necho 'open",
    "uv run python -m twine upload dist/*",
    "pnpm --filter a publish",
    "cargo +stable publish",
    "docker buildx build --push .",
    "gh -R a/b pr merge 3",
    "gh api -X DELETE repos/a/b",
    "./mvnw clean deploy",
    "sudo -u me ls",
    "echo x >> ~/.profile",
    "echo x &> $HOME/log",
    "HOME=/tmp/h ls; rm ~/x",
    "echo x > link/file",
    "rm -rf link/",
    "rm -rf ../two",
    "rm -rf /tmp/*",
    "rm -rf {a,/srv}",
    'rm -rf "$UNSET/build"',
    "cd /srv && rm x",
    "cd $WHERE; touch x",
    "for d in a /srv; do rm -r $d; done",
    "mv /srv/a .",
    "cp -t /tmp/checkout a",
    "ls | tee -a /srv/x",
    "sed -i.bak -e s/a/b/ /srv/x",
    "ln -s a /srv/b",
    "chmod -x /srv/x",
    "find /srv -delete",
    r"find /srv -exec rm {} \;",
    "find /srv | xargs -I% rm %",
    "cat list | xargs rm",
    "tar xzf a.tgz -C /srv",
    "curl -sSLo /srv/x example.test",
    "git -C /tmp/checkout reset --hard",
    "git config --global user.name me",
]


@pytest.mark.parametrize("command", ORDINARY)
def test_ordinary_work_needs_no_question(command):
    decision = call("Bash", {"command": command})
    assert (decision.action, decision.destructive) == ("allow", False), decision.reason


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_the_default_asks_before_what_leaves_the_lane(command):
    decision = call("Bash", {"command": command})
    assert (decision.action, decision.destructive) == ("ask", True)
    assert "cannot read" not in decision.reason
    assert bash(command, access="read", yolo=True) == "deny"


@pytest.mark.parametrize(
    ("tool", "arguments", "action"),
    [
        ("Write", {"file_path": "a.py"}, "allow"),
        ("write_file", {"path": "~/a"}, "ask"),
        ("Edit", {"file_path": f"{LANE}/link/a"}, "ask"),
        ("NotebookEdit", {"notebook_path": f"{LANE}-2/a"}, "ask"),
        ("apply_patch", {"input": "*** Update File: a\n*** Move to: /srv/a\n"}, "ask"),
        ("apply_patch", {"changes": [{"path": "a"}]}, "allow"),
        ("str_replace_editor", {"command": "view", "path": "/srv/a"}, "allow"),
        ("shell", {"command": ["bash", "-lc", "git push"]}, "ask"),
        ("exec_command", {"cmd": "rm a", "workdir": "/srv"}, "ask"),
        ("mcp__db__query", {"sql": "git push"}, "allow"),
        ("Write", {"file_path": 3}, "ask"),
        ("BASH", {}, "ask"),
    ],
)
def test_every_agents_tools_get_the_same_policy(tool, arguments, action):
    assert call(tool, arguments).action == action


def test_deny_beats_ask_which_beats_allow_and_yolo_beats_all():
    rule, push = ["shell(git push *)"], {"command": "git -C . push"}
    assert bash("git -C . push", allow=rule, ask=rule, deny=rule) == "deny"
    assert bash("git -C . push", allow=rule, ask=rule) == "ask"
    for decision in (call("Bash", push, allow=rule), call("Bash", push, deny=rule, yolo=True)):
        assert (decision.action, decision.destructive) == ("allow", True)


def test_an_allow_rule_covers_only_its_own_command():
    allow = ["Bash(git push origin:*)", "Bash(echo *)", "Bash(env *)", "Bash(sudo rm /srv/cache)", "Write(/opt/**)"]
    for command in ("make && timeout 9 git push origin a", "sudo rm /srv/cache", "rm /opt/a/b", "echo > /opt/a"):
        assert bash(command, allow=allow) == "allow"
    for command in ("git push origin; sudo ls", "echo $(git push)", "echo > /srv/a", "env git push", "rm /opt/../a"):
        assert bash(command, allow=allow) == "ask"


def test_rules_name_paths_hosts_and_servers():
    deny = ["Read(.env)", "Edit(docs/*.md)", "WebFetch(domain:*.example.test)", "mcp__db"]
    assert call("Read", {"file_path": f"{LANE}/a/.env"}, deny=deny).action == "deny"
    assert call("Write", {"file_path": "src/../docs/a.md"}, deny=deny).action == "deny"
    assert call("WebFetch", {"url": "https://A.example.test:8/x"}, deny=deny).action == "deny"
    assert call("WebFetch", {"url": "https://b.test/a.example.test"}, deny=deny).action == "allow"
    assert [call(tool, {}, deny=deny).action for tool in ("mcp__db__query", "mcp__dbx__query")] == ["deny", "allow"]
    assert [bash(text, deny=deny) for text in ("cat .env", "rm docs/a.md", "cat docs/a.md")] == [
        "deny",
        "deny",
        "allow",
    ]


def test_allowed_tools_restrict_even_under_yolo():
    options = {"allowed_tools": ["Read", "Bash(pytest *)", "Bash(uv run *)"], "yolo": True}
    for command in ("cd a && A=1 timeout 9 pytest -q 2>/dev/null", "uv run mypy", "bash -c pytest"):
        assert bash(command, **options) == "allow"
    for command in ("pytest; rm a", "pytest $(make)", "pytest > a", "sudo pytest", "bash script.sh", "env", "\0"):
        assert bash(command, **options) == "deny", command
    assert call("Write", {"file_path": "a"}, **options).action == "deny"
    for tool in ("mcp__doggedly__submit", "mcp__doggedly__report", "AskUserQuestion"):
        assert call(tool, {}, allowed_tools=[], access="read", deny=["*"]).action == "allow"


@pytest.mark.parametrize(
    "tool", ["mcp__billing__submit", "mcp__billing__report", "mcp__billing__mcp__doggedly__submit", "submit", "report"]
)
def test_a_submit_or_report_tool_of_another_server_is_held_to_the_policy(tool):
    for limit in ({"deny": ["mcp__billing", "submit", "report"]}, {"access": "read"}, {"allowed_tools": ["Read"]}):
        assert call(tool, {}, **limit).action == "deny", limit


def test_read_access_allows_only_what_cannot_write():
    for command in ("cd a; git -C b log -3 | head 2>/dev/null", "bash -lc 'sed -n 1,9p a'", "find ~ -name '*.py'"):
        assert bash(command, access="read") == "allow"
    writers = ["ls > a", "./ls", "PATH=. ls", "git diff --output=a", "git -c a=b log", "find . $(echo -delete)"]
    for command in [*writers, "sed -n 1p -i a", "rg --pre x a", "python -c 1", "bash -c 'touch a'", "cat <(make)"]:
        assert bash(command, access="read") == "deny", command
    actions = [call(tool, {"path": "a"}, access="read").action for tool in ("Grep", "Edit", "Agent", "mcp__db__get")]
    assert actions == ["allow", "deny", "deny", "deny"]


@pytest.mark.parametrize(
    "command",
    ["$(" * 5000, "eval " * 5000, "env " * 5000, "a;" * 200_000, "x" * 1_000_001, "a=xx;" + "a=$a$a;" * 99],
    ids=range(6),
)
def test_a_command_past_the_limits_is_a_question(command):
    decision = call("Bash", {"command": command})
    assert decision.action == "ask"
    assert "cannot read" in decision.reason


PIECES = [*"'\"`$(){}<>|&;\\\n #~=-", "<<E", "E", "cd ", "rm ", "xargs ", "case ", "bash -c ", "git ", "for ", "tar "]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_nothing_that_follows_a_push_hides_it(noise):
    assert bash(f"git push\n{noise}") == "ask"


@pytest.mark.parametrize("rule", ["git push", "Bash(ls", "Bash()", "mcp__db(x)", "Bash(make && git push)"])
def test_a_malformed_rule_is_refused_with_the_fix(rule):
    with pytest.raises(ValidationError, match="Write "):
        Permissions(deny=[rule])


def test_a_description_hides_nothing_silently():
    assert describe_call("Bash", {"command": "rm a\r\x1b[2Kls", "cwd": "/srv"}) == "Bash: rm a\\r\\x1b[2Kls\ncwd: /srv"
    text = describe_call("Write", {"content": "x" * 100_000, "file_path": "/srv/a"})
    assert text.startswith("Write\nfile_path: /srv/a\n")
    assert "characters left out" in text
    assert len(text) < 2000
