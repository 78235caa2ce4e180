"""`pr`, `run --pr` and `run --issue`, on the stand-in for GitHub."""

import subprocess

from tests.support.project import gate
from tests.support.stack import until

NEXT_FILE = 'env >> "$MARKS/env"; touch "made$(ls | wc -l)"'


def test_a_draft_until_verified_signed_and_never_reopened(p, connect):
    forge = connect(p)
    key = p.root / "key"
    settings = {"user.name": "U", "user.email": "u@example.com", "gpg.format": "ssh", "user.signingKey": str(key)}
    for name, value in (settings | {"commit.gpgSign": "true"}).items():
        p.git("config", name, value)
    task = p.task(NEXT_FILE, gate("test -f made2"), forge=forge.settings | {"sign_off": True})
    first = p.run(task, "--answers", '{"g.a": "approve"}', "--max-sessions", "9")
    assert "could not be signed" in p.cli("pr", first["id"], code=2).stderr
    assert (forge.git("rev-parse", first["branch"]), p.files(first)) == (None, {"made1", "made2"})

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (signers := p.root / "signers").write_text(f"u@example.com {key.with_suffix('.pub').read_text()}")
    view = p.json("pr", first["id"])
    [pull] = forge.pulls()
    assert view["pull_request"].endswith(f"/pull/{pull['number']}")
    assert pull["head"] == view["commit"] == p.git("rev-parse", view["branch"]).strip() != first["commit"]
    assert p.git("diff", first["commit"], view["commit"]) == ""
    assert "Signed-off-by: U <u@" in p.git("cat-file", "commit", pull["head"])
    p.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", pull["head"])

    writes = sum(method != "GET" for method, _ in forge.answers)
    p.cli("pr", view["id"])
    assert sum(method != "GET" for method, _ in forge.answers) == writes
    more = p.json("continue", view["id"], "--prompt", "More.")
    p.cli("pr", view["id"])
    assert forge.git("rev-parse", f"{more['branch']}~1") == view["commit"]

    forge.requests[0]["state"] = "closed"
    assert "has been closed" in p.cli("pr", view["id"], code=2).stderr
    assert len(forge.pulls()) == 1


def test_a_followed_run_asks_in_comments_keeps_a_persons_commit_and_stops_at_its_cap(p, connect):
    forge = connect(p)
    script = """
        env >> "$MARKS/env"; echo "$PROMPT" > "$MARKS/prompt"
        if [[ $PROMPT == *"Be bold"* ]]; then rm -f good; else touch good "made$(ls | wc -l)"; fi
    """
    strategy = {"kind": "single", "config": {"max_attempts_per_goal": 1}}
    task = p.task(script, gate("test -f good"), goals=None, strategy=strategy, forge=forge.settings | {"max_rounds": 1})
    view = p.run(task, "--pr", "--issue", f"#{forge.label_issue('Make it good', 'Please.')}", "--require-verified")
    [pull] = forge.pulls()
    assert (view["name"], pull["draft"], bool(view["pull_request"])) == ("Make it good", False, True)

    theirs = p.root / "theirs"
    subprocess.run(["git", "clone", "-q", "-b", view["branch"], forge.push_url, theirs], check=True)
    p.git("-C", theirs, "commit", "-q", "--allow-empty", "-m", "Mine")
    p.git("-C", theirs, "push", "-q")
    mine = forge.pulls()[0]["head"]
    forge.say(pull["number"], "writer", "/doggedly Be bold.")
    [(_, question)] = until(lambda: forge.said(pull["number"]))
    assert ("is stuck" in question, forge.pulls()[0]["head"]) == (True, mine)
    forge.say(pull["number"], "reader", "/doggedly abort")
    forge.say(pull["number"], "writer", "/doggedly approve")
    until(lambda: len(forge.said(pull["number"])) == 2)
    [pull] = forge.pulls()
    assert (pull["draft"], forge.git("rev-parse", f"{pull['head']}~1")) == (True, mine)
    assert forge.statuses(pull["head"]) == [("doggedly", "failure")]

    forge.say(pull["number"], "writer", "/doggedly Once more.")
    until(lambda: len(forge.said(pull["number"])) == 3)
    assert "doggedly continue" in forge.said(pull["number"])[-1][1]
    assert (("GET", 304) in forge.answers, forge.token in "".join(p.marked("env"))) == (True, False)

    forge.token = "another"
    until(lambda: "has expired" in (p.events(view["id"], "pull_request.noted")[-1]["text"]))
    p.env["GH_TOKEN"], forge.requests[0]["state"] = forge.token, "merged"
    assert "has expired" in p.cli("show", view["id"]).stdout
    p.cli("clean", view["id"], "--forget")


def test_a_resolved_thread_is_left_alone_and_a_round_has_the_limits_that_pr_was_given(p, connect):
    forge = connect(p)
    script = f'echo "$PROMPT" >> "$MARKS/prompts"; {NEXT_FILE}'
    run = p.run(p.task(script, gate("test -f made1"), forge=forge.settings), "--max-sessions", "1")["id"]
    p.cli("pr", run)
    number = forge.pulls()[0]["number"]
    forge.review(number, "writer", "made1", "Still open.")
    forge.review(number, "writer", "made1", "Settled already.")
    forge.comments[-1]["resolved"] = True
    p.cli("pr", run, "--follow", "--max-sessions", "7")
    [(_, reply)] = until(lambda: forge.said(number))
    told = "".join(p.marked("prompts"))
    assert ("Worked on in" in reply, "Still open." in told, "Settled already." in told) == (True, True, False)
    forge.merge(number)


def test_what_stands_in_the_way_is_said_before_any_spend(p, connect):
    task = p.task("mark ran; touch a")
    assert "no git remote origin" in p.refusal(task, "--pr")
    forge = connect(p)
    assert "forge: {type" in p.refusal(task, "--pr")
    task = p.task("mark ran; touch a", forge=forge.settings, environment={"sandbox": False})
    assert "needs the sandbox" in p.refusal(task, "--issue", forge.label_issue("A", "B"))
    p.env["GH_TOKEN"] = "wrong"
    assert "wrong or has expired" in p.refusal(task, "--pr")
    assert p.marked("ran") == []


def test_a_protected_branch_is_named(p, connect):
    forge = connect(p)
    (hook := p.root / "owner/project.git/hooks/pre-receive").write_text("#!/bin/sh\necho protected branch; exit 1\n")
    hook.chmod(0o755)
    view = p.run(p.task("touch a", forge=forge.settings))
    assert "a rule may protect" in p.cli("pr", view["id"], code=2).stderr
    hook.unlink()
    p.cli("pr", view["id"], "--require-verified", code=1)
    assert forge.pulls()[0]["draft"]
