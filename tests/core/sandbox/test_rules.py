import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.sandbox import credentials
from doggedly.core.sandbox.agents import provider_hosts
from doggedly.core.sandbox.mirroring import differences
from doggedly.core.sandbox.paths import access_at, needed, seatbelt_profile
from doggedly.core.sandbox.refusals import Closed, refusals_in
from doggedly.core.tasks.repository_defaults import restrict

PATHS = st.lists(st.sampled_from(["a", "a b", "b"]), min_size=1, max_size=4).map(lambda parts: "/" + "/".join(parts))
STAMPS = st.dictionaries(st.sampled_from("abc"), st.sampled_from("12"))


@settings(derandomize=True)
@given(st.dictionaries(PATHS, st.sampled_from(["read", "write", "hidden"])), PATHS)
def test_dropping_the_rules_that_change_nothing_changes_nothing(rules, path):
    assert access_at(needed(rules), path) == access_at(rules, path)


@settings(derandomize=True)
@given(STAMPS, STAMPS, STAMPS)
def test_a_mirror_is_brought_level_and_never_undoes_a_change_made_here(here, there, last):
    send, fetch = differences(here, there, last, "changed")
    assert sorted(send + fetch) == [name for name in "abc" if here.get(name) != there.get(name)]
    assert all(here.get(name) == last.get(name) for name in fetch)


def test_seatbelt_gets_each_folder_before_what_is_in_it_and_a_name_stays_text():
    profile = seatbelt_profile({'/tmp/a"b': "hidden", "/tmp": "write"})
    assert profile.index('(allow file-write* (subpath "/tmp"))') < profile.index(
        r'(deny file-write* (subpath "/tmp/a\"b"))'
    )


@pytest.mark.parametrize(
    ("output", "rule"),
    [
        ("/home/me/bin/x.sh: line 3: /home/me/data/out: Read-only file system", "Write(~/data/**)"),
        ("touch: cannot touch '/home/me/my data/a': Read-only file system", "Write(~/my data/**)"),
        ("OSError: [Errno 30] Read-only file system: '/home/me/.toolrc'", "Write(~/.toolrc)"),
        ("Error: EROFS: read-only file system, mkdir '/home/me/.config/x'", "Write(~/.config/**)"),
        ("sh: 1: cannot create /home/me/a/b: Permission denied", "Write(~/a/**)"),
        ("git@example.com: Permission denied (publickey).", "Bash(ssh *)"),
        ("cat: /home/me/.ssh/config: No such file or directory", "Bash(ssh *)"),
        ("touch: cannot touch '/etc/x': Permission denied", None),
        ("wrote /home/me/data/out", None),
    ],
)
def test_a_refusal_is_told_from_any_other_error(output, rule):
    closed = Closed("/home/me", lambda path: path.startswith("/home/me/"), [(credentials.ALL[0], ["/home/me/.ssh"])])
    expected = [f'permissions: {{allow: ["{rule}"]}}'] if rule else []
    assert [refusal.setting for refusal in refusals_in(output, closed)] == expected


def test_only_the_program_of_a_call_opens_credentials():
    def programs(command):
        return {each.program for each in credentials.needed_by_commands([command])}

    assert "ssh" in programs("git -C sub push origin")
    assert programs("git commit -m ssh") == programs("rm docker") == set()
    assert [each.program for each in credentials.needed_by("CLAUDE_CODE_USE_BEDROCK")] == ["aws"]


def test_the_provider_is_in_every_list():
    hosts = provider_hosts("codex", {"OPENAI_BASE_URL": "http://me:pw@Gateway:81/v1", "DATABASE_URL": "pg://db"}, "")
    assert ("api.openai.com" in hosts, hosts[-1]) == (True, "gateway:81")


@pytest.mark.parametrize(
    ("theirs", "own", "allowed"),
    [
        ({"sandbox": False}, {}, False),
        ({"sandbox": "auto"}, {"sandbox": True}, False),
        ({"sandbox": True}, {}, True),
        ({"type": "e2b"}, {}, False),
        ({"pass_env": ["GH_TOKEN"]}, {}, False),
        ({"network": ["a.com"]}, {}, True),
        ({"network": ["a.com", "b.com"]}, {"network": ["a.com"]}, False),
        ({"network": "internet"}, {"network": ["a.com"]}, False),
        ({"network": ["a.com"]}, {"network": "none"}, False),
    ],
)
def test_a_repository_can_only_tighten_the_sandbox(theirs, own, allowed):
    _, left_out = restrict({"environment": theirs}, {"environment": own}, {})
    assert (not left_out) == allowed
