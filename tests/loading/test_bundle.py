import json
import subprocess

import jsonschema
import pytest

from doggedly.core.tasks.editor_schema import task_schema
from doggedly.loading.bundle import collect, inspect_bundle
from doggedly.loading.taskfile import load_task
from doggedly.model.errors import InputError


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / next(iter(files))

    return write


def refusal(call, *args):
    with pytest.raises(InputError) as caught:
        call(*args)
    return str(caught.value)


def test_a_file_brings_what_it_imports_and_names_and_nothing_else(write):
    main = """from doggedly import asset
import sibling, pkg.inner
from . import c
from ..b import B
values = [sibling.S, pkg.inner.I, pkg.P, c.C, B, asset("prompts/x.md")]
async def later(): await subrun("../other.py"); await subrun("saved-name")
"""
    files = {
        "my flows/my-flow.v2.py": "\ufeff" + main.replace("\n", "\r\n"),
        "my flows/sibling.py": "import json\nS = json.loads('1')",
        "my flows/pkg/__init__.py": "from .inner import I as P",
        "my flows/pkg/inner.py": "import sibling\nI = sibling.S + 1",
        "my flows/c.py": "C = 3",
        "my flows/prompts/x.md": "\ufeffa\r\nb",
        "b.py": "B = 4",
        "other.py": "import b",
    }
    unused = {"my flows/json.py": "", "my flows/__init__.py": "1 / 0", "my flows/prompts/y.md": ""}
    bundle = collect(write(files | unused))
    assert (bundle.entry, bundle.files.keys()) == (next(iter(files)), files.keys())
    assert inspect_bundle(bundle).values == [1, 2, 2, 3, 4, "a\nb"]
    assert inspect_bundle(bundle, "other.py").b.B == 4
    assert collect(write(files | {next(iter(files)): main})).digest == bundle.digest
    assert collect(write(files | {"b.py": "B = 5"})).digest != bundle.digest


@pytest.mark.git
@pytest.mark.parametrize("ignored_above", [None, "flow/", "*.tmp"])
def test_a_folder_brings_its_text_but_nothing_hidden_ignored_or_secret(write, tmp_path, ignored_above):
    left = dict.fromkeys([".env", "a.log", "Prod.ENV", "secrets.yaml", "k.pem", ".hidden/x.md"], "x")
    files = {"main.py": "", "p/a.md": "a", "pic.png": b"\0\xff", ".gitignore": "*.log"} | left
    if ignored_above:
        subprocess.run(["git", "init", "-q"], check=True)
        write({".gitignore": ignored_above} | ({"flow/a.tmp": ""} if ignored_above == "*.tmp" else {}))
    folder = write({f"flow/{name}": text for name, text in files.items()}).parent
    (folder / "link.md").symlink_to(folder / ".env")
    assert collect(folder).files == {"main.py": "", "p/a.md": "a"}


def test_every_fault_is_listed_with_its_file_and_line(write):
    main = "import time, no_such_module\nfrom . import bad, old\nfrom .gone import x\ntime.time()\nasset('p.md')"
    lines = refusal(collect, write({"a.py": main, "bad.py": "\nreturn", "old.py": "x".encode("utf-16")})).splitlines()
    assert [line.split(" ")[0] for line in lines] == [
        "a.py:4:",
        "a.py:1:",
        "a.py:2:",
        "a.py:3:",
        "a.py:5:",
        "bad.py:2:",
    ]
    assert "the workers have no module `no_such_module`" in lines[1]
    assert "largest file is big.md" in refusal(collect, write({"b.py": "asset('big.md')", "big.md": "é" * 300_000}))
    assert "cannot read p/main.py" in refusal(collect, write({"p/x.py": ""}).parent)


@pytest.mark.parametrize(("code", "said"), [("1 / 0", "ZeroDivisionError"), ("raise SystemExit", "sys.exit")])
def test_an_error_on_import_names_the_line(write, code, said):
    bundle = collect(write({"a.py": "import b", "b.py": f"\n{code}"}))
    assert refusal(inspect_bundle, bundle).startswith(f"b.py:2: {said}")


OWN = """from pydantic import BaseModel
from doggedly.strategy import Job
class S(BaseModel):
    n: int = 0
class C(BaseModel):
    rounds: int
"""
GOOD = "async def run(state: S, job: Job[C]): pass"


@pytest.mark.parametrize(
    ("function", "config", "said"),
    [
        (GOOD, {"rounds": "many"}, "strategy.config.rounds: Input should be a valid integer"),
        (GOOD, {"round": 1}, "unknown key `round`. Did you mean `rounds`?"),
        (GOOD, {}, "strategy.config.rounds: Field required"),
        ("async def run(state: S, job: Job): pass", {"rounds": 1}, "takes no settings"),
        ("", {}, "is not defined"),
        (GOOD.removeprefix("async "), {}, "is not an async function"),
        ("async def run(job: Job[C]): pass", {}, "must take two arguments"),
        ("async def run(job: Job[C], state: S): pass", {}, "does not annotate its state"),
        ("async def run(state: C, job: Job[C]): pass", {}, "`rounds` needs a default"),
        ("async def run(state: S, job: C): pass", {}, "second argument"),
        ("async def run(state: S, job: 'Gone'): pass", {}, "annotation that cannot be read"),
        ("open('f')", {}, "own.py:7: `open`"),
    ],
)
def test_a_strategys_signature_and_settings_are_checked_when_the_task_is_loaded(write, function, config, said):
    task = {"prompt": "Work.", "strategy": {"kind": "own.py:run", "config": config}}
    message = refusal(load_task, write({"task.yaml": json.dumps(task), "own.py": OWN + function}))
    assert "task.yaml:1: " in message
    assert said in message


@pytest.mark.parametrize(
    "strategy",
    ["own.py:run", {"kind": "own:run", "config": {"n": 1}}, {"kind": "custom", "config": {"function": "own:run"}}],
)
def test_each_form_is_pinned_and_known_to_editors(write, strategy):
    task, source = {"prompt": "Work.", "strategy": strategy}, OWN + GOOD.replace("[C]", "[S]")
    loaded = load_task(write({"task.yaml": json.dumps(task), "own.py": source}))
    assert loaded.strategy.config.bundle.files == {"own.py": source}
    jsonschema.validate(task, task_schema())
