import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.workspace.ignore import rooted

PATTERN = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "", "!", "#"]),
    st.sampled_from(["", "/", "**/", "a/"]),
    st.sampled_from(["a", "b", "*", "*.o", "**"]),
    st.sampled_from(["", "/", " ", "\r"]),
)


def test_rooted_rules_mean_to_git_what_the_nested_file_meant(desk):
    folder = desk.repo / "s [1]"
    desk.user("git init -q; mkdir -p 's [1]'/a/a; touch b x.o 's [1]'/{b,x.o,a/b,a/x.o,a/a/b}")

    def listed(option):
        command = ["git", "ls-files", "--others", "--exclude=rules", option]
        return subprocess.check_output(command, cwd=desk.repo, env=desk.env)

    @settings(derandomize=True, deadline=None, database=None)
    @given(st.lists(PATTERN, max_size=4))
    def check(patterns):
        text = "".join(f"{pattern}\n" for pattern in patterns)
        (folder / "rules").write_text(text)
        (desk.root / "rooted").write_text(rooted(folder.name, text))
        assert listed(f"--exclude-from={desk.root / 'rooted'}") == listed("--exclude-per-directory=rules")

    check()
