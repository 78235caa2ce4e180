from doggedly.host.secrets.shell_env import load_env, save_env
from doggedly.host.settings import Settings


def test_the_logins_to_a_cluster_and_the_store_reach_no_agent(tmp_path, monkeypatch):
    settings = Settings(home=tmp_path)
    shell = {"TEMPORAL_API_KEY": "key", "DOGGEDLY_STORE": "postgresql://me:word@db/runs", "MINE": "kept"}
    monkeypatch.setenv("TEMPORAL_ADDRESS", "127.0.0.1:1")
    save_env(settings, "run", shell)
    assert load_env(settings, "run") == {"MINE": "kept"}
