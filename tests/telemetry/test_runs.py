"""Real runs, and a collector on loopback."""

import json
from contextlib import closing

import pytest

from doggedly.telemetry.variables import registered_runs
from doggedly.testing import bash
from tests.support.histories import histories_of
from tests.support.project import gate, goal
from tests.support.servers.collector import values
from tests.support.stack import Home, until

CALLER = "0af7651916cd43dd8448eb211c80319c"
KEY, PASSWORD, TOKEN, OWN = "sk-live-4f9a1c77e2", "hunter2-Zq81", "tok_8c1d55aa90", "agent-0nly-secret"


def log_lines(home, run):
    files = home.settings.logs.glob("*-worker.log")
    return [line for file in files for line in map(json.loads, file.read_text().splitlines()) if line.get("run") == run]


def test_a_run_is_one_trace_with_its_metrics_on_a_stack_that_knew_no_collector(p, collector):
    p.home.up()
    p.env |= collector.env | {"TRACEPARENT": f"00-{CALLER}-b7ad6b7169203331-01", "OTEL_SERVICE_NAME": "nightly"}
    agent = """
        say usage '{"input_tokens":100,"output_tokens":20,"cache_read_tokens":5,"usd":0.25}'
        if [ $ATTEMPT = 1 ]; then for _ in 1 2 3; do tool 'cat notes' same; done; else touch built; fi
    """
    task = p.task(
        agent, gate("test -f built"), goals=[goal("a", check="test -f built"), goal("b", check="false", max_attempts=1)]
    )
    run = p.run(task, code=3)["id"]
    p.cli("approve", run)
    p.wait(run)

    root = collector.whole_trace()
    [workflow], sessions = collector.named("invoke_workflow"), collector.named("invoke_agent custom")
    assert (root.name, root.links[0].trace_id.hex(), collector.parent(workflow)) == ("start run", CALLER, root)
    assert len(sessions) == len(p.events(run, "session.started")) == collector.total("doggedly.sessions") == 3
    assert values(sessions[0].attributes).items() >= {"gen_ai.usage.input_tokens": 105, "doggedly.run": run}.items()
    assert {collector.parent(span).name for span in collector.named("execute_tool Bash")} == {"invoke_agent custom"}
    assert len(collector.named("execute_tool")) == 6
    assert (
        len(collector.named("gate ")) == collector.total("doggedly.gate.duration") == len(p.events(run, "check.ended"))
    )
    assert collector.total("doggedly.spend") == 0.75
    assert collector.total("doggedly.spins") == len(p.events(run, "spin.detected")) > 0
    assert collector.total("doggedly.wait.duration", **{"for": "person"}) == 1
    assert collector.total("doggedly.question.duration", outcome="answered") == 1
    assert collector.resources[0]["service.name"] == "nightly"
    assert {line["trace_id"] for line in log_lines(p.home, run)} == {root.trace_id.hex()}
    until(lambda: run not in registered_runs(p.home.settings))


def test_secrets_are_in_no_event_log_span_or_history(p, collector):
    p.env |= collector.env | {"SHOP_API_KEY": KEY, "DATABASE_URL": f"postgres://shop:{PASSWORD}@db/shop"}
    shown = "$SHOP_API_KEY $DATABASE_URL $DEPLOY_TOKEN"
    agent = p.agent(f'say tool_call {{}} "$SHOP_API_KEY"; tool env "{shown} $MY_SECRET"; echo "{shown}" >&2; exit 1')
    agent["extra"]["env"] = {"MY_SECRET": OWN}
    environment = {"env": {"DEPLOY_TOKEN": TOKEN}}
    task = p.task(
        "", gate(f"echo {shown}; false"), agent=agent, environment=environment, goals=[goal("a", max_attempts=1)]
    )
    run = p.run(task, "--unattended", code=1)["id"]
    collector.whole_trace()

    recorded = json.dumps([p.events(run), log_lines(p.home, run)]) + collector.raw.decode(errors="replace")
    assert "$SHOP_API_KEY postgres://$DATABASE_URL@db/shop $DEPLOY_TOKEN $MY_SECRET" in recorded
    assert collector.named("execute_tool $SHOP_API_KEY")
    assert [secret for secret in (KEY, PASSWORD, TOKEN, OWN) if secret in recorded] == []


async def test_a_failure_holds_no_secret(p):
    p.env["SHOP_API_KEY"] = KEY
    task = p.task("", environment={"setup_commands": [f"no-such-program --key {KEY}"]})
    assert "--key $SHOP_API_KEY" in p.refusal(task)

    run = p.json("list")[0]["id"]
    [history] = await histories_of(p.home, run)
    failures = [event for event in history.events if "fail" in event.WhichOneof("attributes")]
    assert failures
    assert KEY not in str([failures, p.events(run), log_lines(p.home, run)])
    assert run not in registered_runs(p.home.settings)


@pytest.mark.slow
@pytest.mark.parametrize("collector", ["grpc"], indirect=True)
def test_a_subrun_a_restart_and_a_resume_stay_in_the_trace(p, collector):
    source = """
        from pydantic import BaseModel

        class Round(BaseModel):
            n: int = 0

        @script
        async def inner():
            await agent("inner")

        @script(agent=AGENT)
        async def main(args: Round):
            await agent(f"outer {args.n}")
            return await subrun(inner) if args.n else restart(Round(n=1))
    """
    p.env |= collector.env
    run = p.start(p.script(source, "mark calls; tool ls .; [[ $PROMPT != *inner* ]] || ! first hold || sleep 200"))
    p.until_marked("calls", 3)
    p.cli("stop", run)
    p.cli("resume", run)

    root = collector.whole_trace(ends=2)
    first, second = collector.named("invoke_workflow")
    assert [collector.parent(span).name for span in (first, second)] == ["start run", "resume run"]
    assert collector.parent(collector.parent(second)) == root
    assert [collector.parent(span) for span in collector.named("invoke_agent")] == [first, first, first, second]
    assert collector.total("doggedly.sessions") == p.json("show", run)["sessions"]


def test_variables_that_cannot_work_are_refused_before_the_run(p):
    p.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}
    assert "must be http/protobuf or grpc" in p.refusal(p.task(""))


@pytest.mark.slow
def test_killed_workers_and_a_collector_that_was_down_lose_and_repeat_nothing(alone, model, collector):
    p = alone
    p.env |= model.env(p.home.root) | collector.env | {"OTEL_METRIC_EXPORT_INTERVAL": "500"}
    hold = 'echo x >> "$MARKS/busy"; until [ -f "$MARKS/killed" ]; do sleep 0.1; done'
    model.script = {"ID: g.a": [bash("touch a"), bash(hold), bash("touch b"), "Done."]}
    run = p.start(p.task("", gate("ls a b"), agent="claude_code"))
    p.until_marked("busy")
    until(lambda: collector.total("gen_ai.client.token.usage", type="input") == 2)
    collector.down = True
    p.home.kill(*p.home.status()["pids"]["workers"])
    (p.marks / "killed").touch()
    view = p.wait(run)
    until(lambda: collector.refused)
    assert not collector.named("invoke_workflow")
    p.cli("down")
    assert p.home.processes() == []

    collector.down = False
    p.home.up()
    collector.whole_trace()
    assert [values(span.attributes)["doggedly.outcome"] for span in collector.named("invoke_agent")] == [
        "lost",
        "completed",
    ]
    calls = [event for event in p.events(run, "step") if event["step"]["type"] == "tool_call"]
    assert len(collector.named("execute_tool")) == len(calls)
    assert collector.total("doggedly.spend") == pytest.approx(view["usage"]["usd"])
    assert collector.total("doggedly.sessions") == 1


@pytest.mark.slow
def test_down_right_after_a_run_sends_what_is_left(alone, collector):
    alone.env |= collector.env
    alone.run(alone.task("tool ls .; touch a"))
    alone.cli("down")
    assert collector.total("doggedly.run.duration") == 1
    assert alone.home.processes() == []


@pytest.mark.slow
def test_a_foreground_worker_traces_the_run_of_a_bare_client_and_logs_json(alone, collector, tmp_path):
    p = alone
    pids = p.home.up()["pids"]
    p.home.temporal("workflow", "list")  # Starts the proxy, which outlives the supervisor.
    p.home.kill(pids["supervisor"], *pids["workers"])
    task = json.loads(p.task("tool ls .; touch a").read_text()) | {"workspace": {"repo": str(p.repo)}}
    with closing(Home(tmp_path / "worker")) as home:
        worker = home.start("worker", **p.home.cluster_env, **collector.env)
        start = ["--type", "task", "--task-queue", "doggedly", "-w", "bare", "--input", json.dumps(task)]
        p.home.temporal("workflow", "execute", *start)
        root = collector.whole_trace()
        worker.terminate()
        lines = [json.loads(line) for line in worker.stdout]
    assert root.name.startswith("invoke_workflow")
    assert len(collector.named("execute_tool")) == 1
    assert {line["trace_id"] for line in lines if line.get("run") == "bare"} == {root.trace_id.hex()}
