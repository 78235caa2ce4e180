"""The user's git remote: fetches from it, and signs and pushes a run's commits, with the user's own git settings."""

import base64
import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from doggedly.core.forges.address import Address
from doggedly.model.errors import InputError, SetupError
from doggedly.workspace import files, lfs
from doggedly.workspace.git import Env, Git, GitError, readable
from doggedly.workspace.hub import Hub

_NETWORK_SECONDS = 1800
_SIGNER_SECONDS = 120
_FOR_LOGINS = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_")


class Diverged(InputError):
    """The remote's branch has commits that the run lacks."""


class UsersRemote:
    def __init__(self, repo: Path, name: str, env: Env) -> None:
        self.name = name
        self.git = Git.of_user(repo, env).using(**{key: env[key] for key in env if key.startswith(_FOR_LOGINS)})
        if not (url := self.git.maybe("config", f"remote.{name}.url")):
            raise InputError(f"{repo} has no git remote {name}. Add it, or name another in forge.remote.")
        # An alias such as `gh:owner/name` shows its forge only once git has expanded it.
        self.url = url if "." in url.rpartition("/")[0] else self.git.text("remote", "get-url", name)

    def log_in(self, address: Address, token: str) -> None:
        """Offers the token to the forge's own host, unless git has a login for it. It appears in no command line."""
        if not any(
            self.git.maybe("config", "--get-urlmatch", key, self.url)
            for key in ("credential.helper", "http.extraHeader")
        ):
            basic = base64.b64encode(f"oauth2:{token}".encode()).decode()
            count = int(self.git.env.get("GIT_CONFIG_COUNT") or 0)
            setting = {"KEY": f"http.{address.url}/.extraHeader", "VALUE": f"Authorization: Basic {basic}"}
            variables = {f"GIT_CONFIG_{part}_{count}": text for part, text in setting.items()}
            self.git = self.git.using(GIT_CONFIG_COUNT=str(count + 1), **variables)

    def tracking_ref(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def branch_of(self, ref: str) -> str:
        return ref.removeprefix("refs/heads/").removeprefix(self.tracking_ref(""))

    def fetch(self, branch: str) -> str | None:
        """The branch's commit, or None if the remote has no such branch."""
        ref = f"refs/heads/{branch}"
        if ref not in self._reach("ls-remote", "--heads", self.name, ref).split():
            return None
        options = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
        self._reach("fetch", *options, self.name, f"+{ref}:{self.tracking_ref(branch)}")
        return self.git.commit_of(self.tracking_ref(branch))

    def conflicts(self, ours: str, theirs: str) -> bool:
        return self.git.run("merge-tree", "--write-tree", ours, theirs, ok=None).returncode == 1

    def take(self, hub: Hub, commit: str, base: str) -> None:
        """The branch may be checked out, so that the commit was never delivered."""
        lfs.give(hub, self.git, commit, [base])
        self.git.fetch(hub.path, "--no-tags", commit)

    def push(self, hub: Hub, commit: str, branch: str, tip: str | None) -> None:
        """`tip` is where the remote has the branch. It only ever moves forward."""
        if tip and self.git.is_ancestor(commit, tip):
            return
        if tip and not self.git.is_ancestor(tip, commit):
            raise Diverged(
                f"{self.name} has commits on {branch} that the run lacks. Merge {self.name}/{branch} into {branch}, "
                f"and then: doggedly update {hub.run}"
            )
        if lfs.is_in_use(hub, hub.scan(commit)):  # Its hook, which would send the files, does not run.
            self._reach("lfs", "push", self.name, commit)
        options = ("-q", "--no-follow-tags", "--recurse-submodules=check")
        self._reach("push", *options, self.name, f"{commit}:refs/heads/{branch}")

    def signed(self, hub: Hub, commit: str, published: list[str], *, sign_off: bool) -> str:
        """The commit as it is to be pushed, with the same tree. What `published` reaches is left as it is."""
        signs = self.git.maybe("config", "--type=bool", "commit.gpgSign") == "true"
        if not (signs or sign_off):
            return commit
        record = hub.folder / "signed.json"
        made: dict[str, str] = json.loads(files.read(record) or "{}")
        for line in self.git.text(
            "rev-list", "--reverse", "--topo-order", "--parents", commit, "--not", *published
        ).splitlines():
            old, *parents = line.split()
            if old not in made or not self.git.commit_of(made[old]):
                new = self._rewritten(old, parents, made, signs=signs, sign_off=sign_off)
                made |= {old: new, new: new}
                files.write(record, json.dumps(made))
        return made.get(commit, commit)

    def _rewritten(
        self, commit: str, parents: list[str], made: Mapping[str, str], *, signs: bool, sign_off: bool
    ) -> str:
        git = self.git
        headers, _, before = git.run("cat-file", "commit", commit).stdout.partition(b"\n\n")
        message = before
        if sign_off:
            me = git.text("var", "GIT_COMMITTER_IDENT").rpartition(">")[0]
            trailer = ("--if-exists=addIfDifferent", "--no-divider", f"--trailer=Signed-off-by: {me}>")
            message = git.run("interpret-trailers", *trailer, stdin=before).stdout
        if (
            message == before
            and all(made.get(each, each) == each for each in parents)
            and (b"\ngpgsig" in headers or not signs)
        ):
            return commit
        name, email, date = git.text("log", "-1", "--no-show-signature", "--format=%an%n%ae%n%aI", commit).split("\n")
        git = git.using(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
        options = [*["-S"] * signs, *(word for each in parents for word in ("-p", made.get(each, each)))]
        try:
            done = git.run("commit-tree", *options, f"{commit}^{{tree}}", stdin=message, timeout=_SIGNER_SECONDS)
        except (GitError, subprocess.TimeoutExpired) as error:
            why = error if isinstance(error, GitError) else "the signer did not answer"
            raise SetupError(
                f"the commits could not be signed, so nothing was pushed: {why}\nUnlock your key."
            ) from None
        return os.fsdecode(done.stdout).strip()

    def _reach(self, *args: str) -> str:
        git = replace(self.git, env={key: value for key, value in self.git.env.items() if key != "GIT_NO_LAZY_FETCH"})
        try:
            done = git.run(*args, ok=None, timeout=_NETWORK_SECONDS)
        except subprocess.TimeoutExpired:
            raise SetupError(f"git {args[0]} got no answer from {self.name} within {_NETWORK_SECONDS} s.") from None
        if done.returncode:
            said = readable(done.stderr).strip()[-1500:]
            refused = "rejected]" in said
            fix = (
                "Let the token push to doggedly/*, which a rule may protect." if refused else "Check your login to it."
            )
            raise SetupError(f"git {args[0]} failed for the remote {self.name}: {said}\n{fix}")
        return readable(done.stdout)
