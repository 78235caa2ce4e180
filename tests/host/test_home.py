import json
import os
import stat
import subprocess
import sys

import pytest

from doggedly.host import logs
from doggedly.host.secrets.shell_env import drop_env, load_env, save_env
from doggedly.host.settings import Settings
from doggedly.model.errors import SetupError


def test_a_saved_environment_keeps_any_bytes_and_is_private(tmp_path):
    settings = Settings(home=tmp_path / "home")
    env = {"KEY": "a=b\nc", "EMPTY": "", "RAW": os.fsdecode(b"\xff\xfe"), "BASH_FUNC_f%%": "() { é; }"}
    save_env(settings, "run", {"OLD": "1"})
    save_env(settings, "run", {**env, "DOGGEDLY_TAG": "outer"})

    assert load_env(settings, "run") == env
    [file] = settings.run_dir("run").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (settings.home, file)] == [0o700, 0o600]


def test_without_a_saved_environment_a_run_gets_the_workers(tmp_path, monkeypatch):
    settings = Settings(home=tmp_path)
    monkeypatch.setenv("OWN", "yes")
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    save_env(settings, "run", {})
    assert load_env(settings, "run") == {}

    drop_env(settings, "run")
    drop_env(settings, "run")
    assert load_env(settings, "run")["OWN"] == "yes"
    assert "PYTHONHASHSEED" not in load_env(settings, "run")


def test_settings_mean_the_same_to_a_process_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = Settings(home="state", store=" sqlite:///runs.db ", log_level="DEBUG")
    monkeypatch.chdir("/")
    for name, value in settings.env().items():
        monkeypatch.setenv(name, value)

    assert Settings().model_dump() == settings.model_dump()
    assert settings.store_url == f"sqlite:///{tmp_path.resolve()}/runs.db"


@pytest.mark.parametrize(("name", "value"), [("IDLE_SECONDS", "soon"), ("IDLE_SECONDS", "-1"), ("LOG_LEVEL", "loud")])
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"DOGGEDLY_{name}", value)
    with pytest.raises(SetupError, match=f"DOGGEDLY_{name} is '{value}'"):
        Settings()


@pytest.mark.program
def test_all_logs_become_json_lines_in_bounded_files(tmp_path):
    program = """
import logging, pathlib, structlog
from doggedly.host import logs
logs.MAX_BYTES = 2000
logs.configure_logging("info", file=pathlib.Path("log"))
for n in range(100):
    structlog.get_logger("ours").info("step", n=n)
structlog.get_logger("ours").debug("hidden")
logging.getLogger("temporalio").warning("from %s", "the SDK")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)

    lines = [json.loads(line) for name in ("log.1", "log") for line in (tmp_path / name).read_text().splitlines()]
    assert (lines[-2]["n"], lines[-1]["event"], lines[-1]["logger"]) == (99, "from the SDK", "temporalio")
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 4000


def test_a_file_is_trimmed_under_its_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_BYTES", 3)
    with (tmp_path / "out").open("ab", buffering=0) as writer:
        writer.write(b"older")
        logs.trim(tmp_path / "out")
        writer.write(b"new")
    assert [(tmp_path / name).read_text() for name in ("out.1", "out")] == ["older", "new"]
