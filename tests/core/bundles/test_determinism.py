import pytest

from doggedly.core.bundles.determinism import read_source

HEAD = "import asyncio, datetime as dt, io, os, random, subprocess, sys, threading, time, uuid, urllib.request\n"
HEAD += "from datetime import datetime; from pathlib import Path; from os import environ, path\n"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("dt.date.today()", "doggedly.now()"),
        ("at: Annotated[datetime, Field(default_factory=datetime.now)]", "doggedly.now()"),
        ("time.strftime('%Y')", "doggedly.now()"),
        ("random.Random().random()", "doggedly.random()"),
        ("f'{uuid.uuid4().hex}'", "doggedly.uuid4()"),
        ("io.open('f')", "asset"),
        ("(Path('.') / 'f').read_text()", "asset"),
        ("HERE = Path(__file__).parent; f = lambda: (HERE / 'f').read_text()", "asset"),
        ("path.exists('f')", "asset"),
        ("environ.get('A')", "argument"),
        ("subprocess.run('ls')", "shell"),
        ("urllib.request.urlopen(url)", "network"),
        ("time.sleep(1)", "await sleep"),
        ("threading.Thread()", "parallel"),
        ("asyncio.as_completed([])", "parallel"),
        ("def f(): input()", "ask"),
    ],
)
def test_what_a_replay_would_not_repeat_is_found(line, advice):
    [(number, message)] = read_source(HEAD + line).faults
    assert (number, advice in message) == (3, True)


def test_ordinary_code_raises_no_alarm():
    source = """
os.path.join("a", os.sep), path.splitext("a.b"), (Path("a") / "b").with_suffix(".c").name.replace("a", "b")
datetime.fromisoformat("2020-01-01") + dt.timedelta(days=1), time.strftime("%Y", time.gmtime(0))
random.Random(7).random(), uuid.uuid5(uuid.NAMESPACE_DNS, "a"), asyncio.wait_for, asyncio.gather, io.StringIO()
def stage(input, time, file: os.PathLike) -> subprocess.CompletedProcess:
    open = [input, time.time, file.exists]
    return open
if __name__ == "__main__":
    import no_such_module
    print(open(sys.argv[1]))
if typing.TYPE_CHECKING:
    import no_such_module
try:
    import perhaps
except ImportError:
    pass
"""
    reading = read_source(HEAD + source)
    assert reading.faults == []
    assert [(wanted.module, wanted.optional) for wanted in reading.imports if wanted.line > 2] == [("perhaps", True)]


@pytest.mark.parametrize("source", ["x = 1\0", "x = " + "-" * 100_000 + "1", "x = " + "1 + " * 50_000 + "1", "await x"])
def test_what_is_not_python_is_one_fault(source):
    assert len(read_source(source).faults) == 1
