import random
import shutil

import pytest

from doggedly.core.checks import screening
from doggedly.core.secrets import Redactor
from doggedly.workspace.screening import Screen

SECRET = "made-up-Value-51c0de77"
CRYPT = "git config filter.crypt.clean base64; git config filter.crypt.smudge 'base64 -d'"
STRIP = "git config filter.strip.clean 'sh strip.sh %f'; git config filter.strip.smudge cat"


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setattr(screening, "MAX_FILE_BYTES", 2000)


def screened(desk, script, *, start=None, allowed=()):
    screen = Screen(desk.hub, desk.origin, desk.env, {SECRET.encode(): "PAY_KEY"}, allowed)
    return screen(desk.base, desk.session(script, start), "One commit")


@pytest.mark.parametrize(
    ("script", "where"),
    [
        (f"echo key={SECRET} >>b", "b holds"),
        (f"printf '\\0\\377{SECRET}' >data.bin", "data.bin holds"),
        (f"ln -s {SECRET} link", "link holds"),
        (f"mkdir {SECRET}; touch {SECRET}/x", "The name of"),
        (f"mkdir build; echo {SECRET} >build/x; git add -f build; save", "build/x holds"),
    ],
)
def test_a_secret_is_found_wherever_it_is(started, script, where):
    [reason] = screened(started, script).reasons
    assert reason.startswith(where)
    assert "PAY_KEY" in reason


def test_a_secret_that_the_base_holds_may_be_used_again(desk):
    desk.init(f"echo {SECRET} >compose.yaml")
    desk.start()
    assert screened(desk, f"rm compose.yaml; echo {SECRET} >other").reasons == []


def test_the_agents_own_commits_are_kept_if_all_are_fit(started):
    done = screened(started, "echo 1 >c; save One; echo 2 >c; save Two")
    assert started.subjects(done.commit) == ["Two", "One"]


@pytest.mark.parametrize(
    "script",
    [
        f"echo {SECRET} >c; save; echo 2 >c",
        f"echo 2 >c; save 'Use {SECRET}'",
        "head -c 2001 /dev/zero >big; save; rm big; echo 2 >c; save",
    ],
)
def test_fit_files_on_an_unfit_history_become_one_commit(started, script):
    done = screened(started, script)
    assert (done.reasons, started.subjects(done.commit), started.show(done.commit, "c")) == ([], ["One commit"], "2")


def test_rejected_work_that_is_undone_leaves_no_commit(started):
    rejected = screened(started, f"echo {SECRET} >c")
    assert screened(started, "rm c", start=rejected.commit).commit == started.base


@pytest.mark.parametrize(
    ("script", "allowed", "rejected"),
    [
        ("head -c 2001 /dev/zero >new.dat", [], True),
        ("head -c 2001 /dev/zero >b", [], True),
        ("head -c 2000 /dev/zero >new.dat", [], False),
        ("head -c 2001 /dev/zero >src/new.dat", ["*.dat"], False),
        ("echo more >>old.dat", [], False),
        ("mv old.dat moved.dat", [], False),
    ],
)
def test_only_a_file_that_is_newly_large_is_rejected(desk, script, allowed, rejected):
    desk.init("seq 1000 >old.dat")
    desk.start()
    assert ["workspace.large_files" in reason for reason in screened(desk, script, allowed=allowed).reasons] == (
        [True] * rejected
    )


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_a_file_in_lfs_may_be_large_but_holds_no_secret(desk):
    desk.init("git lfs install; git lfs track '*.bin'")
    desk.start()
    assert screened(desk, "seq 1000 >new.bin").reasons == []
    assert "PAY_KEY" in screened(desk, f"echo {SECRET} >new.bin").reasons[0]


@pytest.mark.parametrize(
    ("attributes", "script"),
    [
        (".gitattributes", "echo plain >vault/new"),
        (".gitattributes", "echo plain >>vault/old"),
        (".gitattributes", "rm .gitattributes; echo plain >vault/new"),
        (".gitattributes", "mv b vault/b"),
        (".git/info/attributes", "echo plain >vault/new"),
        ("~/.config/git/attributes", "echo plain >vault/new"),
        ("unused", "cp unused .gitattributes; echo plain >vault/new"),
    ],
)
def test_plain_text_under_an_encrypting_filter_is_rejected(desk, attributes, script):
    desk.init(f"{CRYPT}; mkdir -p vault ~/.config/git; echo 'vault/** filter=crypt' >{attributes}; echo x >vault/old")
    desk.start()
    [reason] = screened(desk, script).reasons
    assert reason.startswith("vault/")
    assert "`crypt`" in reason


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        (CRYPT, "mv vault/old vault/moved; echo c >b"),
        (CRYPT, "rm vault/old"),
        (CRYPT, "echo plain >vault/new; save; rm vault/new; echo c >b"),
        (f"{CRYPT}; echo 'vault/open -filter' >.git/info/attributes", "echo plain >vault/open"),
        ("true", "echo plain >vault/new"),
    ],
)
def test_what_the_users_git_would_store_as_it_is_passes(desk, setup, script):
    desk.init(f"{setup}; mkdir vault; echo 'vault/** filter=crypt' >.gitattributes; echo x >vault/old")
    desk.start()
    done = screened(desk, script)
    assert done.reasons == []
    assert len(desk.subjects(done.commit)) == 1


def test_a_filter_that_only_strips_is_applied_as_the_user_has_it(desk):
    desk.init(f"""{STRIP}; echo '*.nb filter=strip' >.gitattributes; echo 'sed "/^out/d; s/NAME/$1/"' >strip.sh""")
    desk.start()
    done = screened(desk, f"echo cat >strip.sh; printf 'in NAME\\nout {SECRET}\\n' >'a b.nb'; save")
    assert (done.reasons, desk.show(done.commit, "a b.nb")) == ([], "in a b.nb")
    assert desk.subjects(done.commit) == ["One commit"]
    desk.user("echo 'echo no such module >&2; exit 3' >strip.sh")
    assert "exit 3 (no such module)" in screened(desk, "echo in >c.nb").reasons[0]


def test_a_submodule_is_screened_by_its_own_filters(desk):
    desk.init()
    desk.user(f"""git init -q ../lib; (cd ../lib; echo '*.key filter=crypt' >.gitattributes; save)
        git submodule -q add ../lib lib; save; cd lib; {CRYPT}""")
    desk.start()
    rejected = screened(desk, f"echo {SECRET} >lib/a; echo plain >lib/b.key")
    assert [reason.split()[0] for reason in rejected.reasons] == ["lib/b.key", "lib/a"]
    done = screened(desk, "echo 1 >lib/a; rm lib/b.key", start=rejected.commit)
    assert done.reasons == []
    assert desk.deliver(done.commit) is None
    assert SECRET not in desk.user("git -C lib log -p doggedly/r")


def test_a_secret_is_found_however_the_stream_is_cut():
    chance = random.Random(7)
    for _ in range(300):
        data, secrets = bytes(chance.choices(b"ab", k=40)), {bytes(chance.choices(b"ab", k=k)) for k in (3, 6, 9)}
        size = chance.randint(1, 12)
        chunks = [data[at : at + size] for at in range(0, len(data), size)]
        assert screening.found_in(chunks, secrets) == {secret for secret in secrets if secret in data}


def test_short_answers_and_ordinary_words_are_not_looked_for():
    redactor = Redactor({"PAY_KEY": SECRET, "DB_PASSWORD": "postgres"}, answers={"DOGGEDLY_SECRET_PIN": "1234"})
    assert redactor.variables() == {SECRET: "PAY_KEY"}
