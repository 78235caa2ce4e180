"""The commands that send work to other people, or act as another user."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from doggedly.core.policy.options import split
from doggedly.core.policy.shell_parser import MARK

OTHER_USER = ("sudo", "doas", "su", "pkexec", "runuser", "sudoedit")
_GITHUB = (
    "release create, release upload, release edit, release delete*, pr create, pr merge, pr close, pr comment, "
    "pr review, pr edit, mr create, mr merge, issue create, issue comment, issue close, issue edit, issue delete, "
    "repo create, repo delete, repo edit, repo fork, repo sync, repo rename, repo archive, gist create, "
    "workflow run, secret set, secret delete, variable set"
)
_SUBCOMMANDS = {
    "git": "push, send-pack, send-email, subtree push, lfs push, svn dcommit",
    "hg": "push",
    "jj": "git push",
    "npm pnpm yarn bun lerna": "publish, unpublish, deprecate, npm publish, workspace * publish, dist-tag add",
    "twine": "upload",
    "uv poetry hatch flit pdm rye deno jsr vsce changeset": "publish",
    "maturin": "publish, upload",
    "cargo": "publish, yank",
    "gem": "push, yank",
    "docker podman buildah nerdctl docker-compose": "push, image push, manifest push, compose push",
    "helm oras crane nuget": "push",
    "dotnet": "nuget push",
    "dart flutter": "pub publish",
    "mix": "hex.publish",
    "gh glab": _GITHUB,
}
_PUBLISH = {
    name: [phrase.split() for phrase in phrases.split(", ")]
    for names, phrases in _SUBCOMMANDS.items()
    for name in names.split()
}
_VALUED = "--prefix --registry --filter --cwd --workspace --context --host --config --repo -R --directory --project -C"
_DRY_RUNS = ("--help", "-help", "--dry-run", "--dry-run=client", "--dry-run=server", "--dry-run=true")
_BUILD_GOALS = ("deploy", "deploy:*", "release:perform", "publish", "*:publish", "publishAll*", "publishPlugins")


def concern(program: str, words: Sequence[str]) -> str:
    """Why the default policy asks about a command, whatever files it writes."""
    if program in OTHER_USER:
        return f"It runs {program}, to act as another user."
    given = split(words, _VALUED)
    operands = [word for word in given.operands if not word.startswith("+")]
    if is_dry_run(words):
        return ""
    if MARK in program and {"push", "publish", "upload"} & set(operands[:2]):
        return "It may push or publish, with a program that is known only when it runs."
    if program in _PUBLISH and operands and operands[0].startswith(MARK):
        return f"It runs a {program} command that is known only when it runs."
    for phrase in _PUBLISH.get(program, []):
        if len(operands) >= len(phrase) and all(map(fnmatchcase, operands, phrase)):
            return f"It {'pushes' if 'push' in phrase else 'publishes'}, with {program} {' '.join(phrase)}."
    return f"It publishes, with {program}." if _publishes(program, words) else ""


def is_dry_run(words: Sequence[str]) -> bool:
    """Whether the options say that a command only prints its help, or what it would do."""
    own = words[: words.index("--")] if "--" in words else words
    return any(word in _DRY_RUNS for word in own)


def _publishes(program: str, words: Sequence[str]) -> bool:
    if program in ("mvn", "mvnw", "gradle", "gradlew", "sbt"):
        return any(fnmatchcase(word, goal) for word in words for goal in _BUILD_GOALS)
    if program in ("gh", "glab") and words and words[0] == "api":
        given = split(words, "-X --method -f -F")
        if "graphql" in given.operands:
            return any("mutation" in word for word in words)
        default = "POST" if given.has("-f -F --field --raw-field --input") else "GET"
        methods = given.values("-X --method") or [default]
        return any(method.upper() not in ("GET", "HEAD") for method in methods)
    return program in ("docker", "podman") and "--push" in words
