"""Shell completion. One line in the shell's start-up file passes the words typed so far to `completion words`."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from doggedly.cli.common import open_client, say
from doggedly.cli.launch.target_flags import commands_of, options_of, split
from doggedly.model.errors import DoggedlyError, InputError

app = typer.Typer()
commands = typer.Typer(help="Complete commands, run ids, saved names and a script's flags.", no_args_is_help=True)
app.add_typer(commands, name="completion", rich_help_panel="Write")

Shell = Annotated[str | None, typer.Argument(metavar="[SHELL]", help="bash, zsh or fish.", show_default="$SHELL")]
_MARK = "# doggedly completion"
_ASK = "doggedly completion words --"
_LINES = {
    "bash": (
        '_doggedly() { local word; COMPREPLY=(); while IFS= read -r word; do COMPREPLY+=("$word"); done '
        f'<<< "$({_ASK} "${{COMP_WORDS[@]:1:COMP_CWORD}}" 2>/dev/null)"; [ -n "$COMPREPLY" ] || COMPREPLY=(); }}; '
        "complete -o default -F _doggedly doggedly"
    ),
    "zsh": (
        f'_doggedly() {{ compadd -- ${{(f)"$({_ASK} "${{(@Q)words[2,CURRENT]}}" 2>/dev/null)"}} || _files; }}; '
        "(( $+functions[compdef] )) || { autoload -Uz compinit; compinit; }; compdef _doggedly doggedly"
    ),
    "fish": (
        "function __doggedly; set -l before (commandline -opc); set -l word (commandline -ct); "
        f'{_ASK} $before[2..] "$word" 2>/dev/null; end; complete -c doggedly -a "(__doggedly)"'
    ),
}


@commands.command()
def install(shell: Shell = None) -> None:
    """Add one line to your shell's start-up file."""
    name, file = _startup_file(shell)
    _rewrite(file, f"{_LINES[name]} {_MARK}\n")
    say(f"Completion is set up in {file}, for the next shell that you open.")


@commands.command()
def uninstall(shell: Shell = None) -> None:
    """Remove that line."""
    _, file = _startup_file(shell)
    say(f"Removed completion from {file}." if _rewrite(file, "") else f"{file} has no completion for doggedly.")


@commands.command(hidden=True)
def words(context: typer.Context, typed: Annotated[list[str], typer.Argument()]) -> None:
    """Print what the last word may become. With nothing printed, the shell offers files."""
    with suppress(DoggedlyError):
        for word in dict.fromkeys(_candidates(commands_of(context), typed[:-1], typed[-1])):
            if word.startswith(typed[-1]) and word.isprintable():
                print(word)


def _startup_file(shell: str | None) -> tuple[str, Path]:
    name = Path(shell or os.environ.get("SHELL", "")).name.strip().lower()
    if name not in _LINES:
        raise InputError("name your shell: bash, zsh or fish.")
    files = {
        "bash": Path.home() / ".bashrc",
        "zsh": Path(os.environ.get("ZDOTDIR") or Path.home(), ".zshrc"),
        "fish": Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "fish/completions/doggedly.fish"),
    }
    return name, files[name]


def _rewrite(file: Path, line: str) -> bool:
    """Replaces our line in a start-up file, and leaves the others alone. Returns whether anything changed."""
    from doggedly.host.files import write_private

    try:
        before = file.read_bytes() if file.exists() else b""
        kept = b"".join(each for each in before.splitlines(True) if not each.rstrip().endswith(_MARK.encode()))
        if line and kept and not kept.endswith(b"\n"):
            kept += b"\n"
        after = kept + line.encode()
        if after != before:
            file.parent.mkdir(parents=True, exist_ok=True)
            mode = stat.S_IMODE(file.stat().st_mode) if before else 0o644
            write_private(file.resolve(), after)  # In one step, so that a full disk cannot empty it.
            file.chmod(mode)
    except OSError as error:
        raise InputError(f"cannot change {file}: {error.strerror}.") from None
    return after != before


def _candidates(known: dict[str, Any], before: list[str], word: str) -> list[str]:
    if not before:
        return [*(name for name, command in known.items() if not command.hidden), *_names()]
    name, rest = (before[0], before[1:]) if before[0] in known else ("run", before)
    command = known[name]
    if inner := getattr(command, "commands", None):
        shells = list(_LINES) if name == "completion" and len(rest) == 1 else []
        return shells if rest else [name for name, each in inner.items() if not each.hidden]
    line = split(command, rest)
    if option := next(
        (each for each in command.params if rest and rest[-1] in each.opts and line.taken.get(rest[-1])), None
    ):
        return _runs() if option.metavar == "RUN" else []
    if name == "run" and line.target is not None:
        return _of_target(line.target, line.taken, rest[-1], word)
    if word.startswith("-"):
        return list(options_of(command))
    arguments = [each.metavar or "" for each in command.params if each.param_type_name == "argument"]
    repeated = [each for each in arguments if "..." in each]
    candidates = (arguments[1:] or repeated) if line.target else arguments
    wanted = candidates[0] if candidates else ""
    if "RUN" in wanted or wanted == "OTHER":
        return _runs()
    if name == "uninstall":
        return _packages()
    names = [*_names(), *(_packages() if name == "verify" else ())]
    if name in ("run", "verify") and line.target is None and any(each.startswith(word) for each in names):
        return [*names, *sorted(path.name for path in Path().iterdir() if not path.name.startswith("."))]
    return []


def _of_target(target: str, taken: dict[str, bool], previous: str, word: str) -> list[str]:
    from doggedly.loading.target import open_target

    flags = open_target(os.path.expanduser(target)).flags(taken)  # noqa: PTH111
    if word.startswith("-"):
        return [*(flag.name for flag in flags), *(flag.negation for flag in flags if flag.is_switch), *taken]
    return [str(choice) for flag in flags if flag.name == previous for choice in flag.choices]


def _names() -> list[str]:
    from doggedly.loading.lookup import all_named

    names = [each.name for each in all_named()]
    bare = [name.rpartition("/")[2] for name in names]
    return [*names, *(name for name in bare if bare.count(name) == 1)]


def _packages() -> list[str]:
    from doggedly.loading.packages.registry import installed

    return [each.name for each in installed()]


def _runs() -> list[str]:
    with open_client() as client:
        return [run.id for run in client.list(200)]
