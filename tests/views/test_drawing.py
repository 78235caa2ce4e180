import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pygraphviz import AGraph

from doggedly import Choice, Final, Machine
from doggedly.cli import main
from doggedly.views.drawing.formats import dot, mermaid
from doggedly.views.drawing.machines import machine_figure
from tests.support.recorded import Recorded

MACHINE = """
from doggedly import Choice, Embed, Final, Machine, Route, State, Submit, Wait

def is_small(data):
    return True

built = {"built": Submit(to="green", check="pytest -q", otherwise="repair")}
inner = Machine(initial="build", states={
    "build": State("Carry out the plan.", on=built),
    "repair": State("Make the tests pass.", max_visits=3, exhausted="red", on=built),
    "green": Final(),
    "red": Final("failure"),
})
machine = Machine(initial="plan", must_pass=["work.build"], states={
    "plan": State("Plan.", on={"planned": Submit(routes=[Route("work", when=is_small), Route("review")])}),
    "review": Choice("Approve?", {"approve": "work", "revise": "plan"}),
    "work": Embed(inner, on={"green": "ci", "red": "gave_up"}),
    "ci": Wait({"passed": Submit(to="done")}, timeout=600, timed_out="gave_up"),
    "done": Final(),
    "gave_up": Final("failure"),
})
"""
TASK = """
prompt: Write a compiler.
goals:
  - {id: front, name: Front end, children: [{id: lexer, check: pytest}, {id: parser, depends_on: [lexer]}]}
  - {id: back, depends_on: [front]}
"""


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOGGEDLY_HOME", str(tmp_path / "home"))
    Path("flow.py").write_text(MACHINE)
    Path("task.yaml").write_text(TASK)

    def cli(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["doggedly", *args])
        with pytest.raises(SystemExit) as caught:
            main()
        assert caught.value.code == code
        return capsys.readouterr()

    return cli


def name(node):
    return node.attr["label"].split("\\n")[0]


def texts(svg):
    return [each.text.replace("\xa0", " ").strip() for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_machine_has_its_embeds_as_clusters_and_its_conditions_on_the_edges(cli):
    graph = AGraph(string=cli("visualize", "flow.py", "--format", "dot").out)
    (cluster,) = graph.subgraphs()
    assert {"build", "repair", "green", "red"} < set(map(name, cluster.nodes()))
    edges = {(*map(name, edge), " ".join(edge.attr["label"].replace("\\n", "").split())) for edge in graph.edges()}
    assert edges > {
        ("plan", "review", "planned else"),
        ("plan", "", "planned if is_small"),
        ("build", "green", "built pytest -q passes"),
        ("build", "repair", "built pytest -q fails"),
        ("repair", "red", "after 3 visits"),
        ("green", "ci", ""),
        ("ci", "gave_up", "after 600 s"),
    }
    assert len(re.findall(r"-\.?->", cli("visualize", "flow.py").out)) == graph.number_of_edges()


def test_goals_are_drawn_in_their_groups(cli):
    assert cli("visualize", "task.yaml").out.splitlines() == [
        "flowchart TD",
        '  subgraph n0["front, Front end"]',
        '    n1("lexer<br>check pytest")',
        '    n2("parser")',
        "  end",
        '  n3("back")',
        "  n1 --> n2",
        "  n0 --> n3",
    ]
    cli("visualize", "task.yaml", "--output", "goals.SVG")
    assert {"Front end", "lexer", "back"} < set(texts(Path("goals.SVG").read_text()))


@pytest.mark.parametrize("text", ['"]; x -> y \\', "<script>&amp;</script>", "\\N `**é**` #35; %%", "direction LR"])
def test_names_and_prompts_stay_text(text):
    figure = machine_figure(Machine(initial=text, states={text: Choice(text, {text: "end"}), "end": Final()}))
    assert texts(AGraph(string=dot(figure)).draw(format="svg", prog="dot")).count(text) == 3
    labels = [line for label in re.findall(r'"(.*?)"', mermaid(figure)) for line in label.split("<br>")]
    assert all(re.fullmatch(r"(#\d+;|[\w -]|/)*", label) and "direction " not in label for label in labels)
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels].count(text) == 3


@pytest.mark.git
def test_a_run_is_drawn_with_the_statuses_of_its_goals(cli, tmp_path, monkeypatch):
    (tmp_path / "recorded").mkdir()
    recorded = Recorded(tmp_path / "recorded")
    recorded.attempt("g.a", "a.txt")
    for variable, value in recorded.env.items():
        monkeypatch.setenv(variable, value)
    assert re.search(r'"g\.a<br>.*done"', cli("visualize", recorded.run).out)


def test_what_cannot_be_drawn_says_why(cli):
    Path("open.yaml").write_text("prompt: Plan it yourself.")
    assert "no goals to draw" in cli("visualize", "open.yaml", code=2).err
    assert "flwo.py" in cli("visualize", "flwo.py", code=2).err
    assert "give --format" in cli("visualize", "flow.py", "-o", "flow.png", code=2).err
    assert "cannot write" in cli("visualize", "flow.py", "-o", "no/flow.dot", code=2).err


@pytest.mark.git
def test_verify_says_what_it_proved_or_gives_the_path(cli):
    assert "every path to success passes work.build" in cli("verify", "flow.py").out
    (error,) = json.loads(cli("verify", "flow.py", "--unattended", "--json", code=2).out)["errors"]
    assert error.startswith("flow.py:16: `review` needs a person, on the path plan -> review.")
    Path("flow.py").write_text(MACHINE.replace('"plan"})', '"plan"}, default="revise")'))
    said = cli("verify", "flow.py", "--unattended")
    assert "no path needs a person" in said.out
    assert "nothing bounds the cycle plan -> review -> plan" in said.err
    assert "only for a machine" in cli("verify", "task.yaml", "--unattended", code=2).err
