"""Follows a shell script from command to command, and lists what it would do."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from doggedly.core.policy import databases, machine, outbound, read_only, remote, writes
from doggedly.core.policy.actions import Action, on_path
from doggedly.core.policy.boundaries import PathBoundaries, is_stream
from doggedly.core.policy.invocation import Concern, Invocation
from doggedly.core.policy.options import split
from doggedly.core.policy.remote_rules import RULES
from doggedly.core.policy.shell_parser import MARK, Budget, Command, UnclosedQuote, parse, plain

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(\w+)(?:(?::?[-?]|%).*)?\}?")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_BOOKKEEPING = ("cd", "pushd", "popd", "for", "case", "true", ":")
_WRAPPERS = {
    **dict.fromkeys(("nohup", "command", "builtin", "setsid", "busybox", "coproc"), ""),
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "flock": "-w -E",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "watch": "-n",
    "xargs": "-I -n -P -d -L -s -a -E",
    "sudo": "-u -g -p -D --user --group",
    "doas": "-u",
}
_RUNNERS = re.compile(
    r"(npx|pnpx|bunx|uvx)|(?:uv|poetry|pipx|pipenv|pdm|hatch|conda) run|(?:npm|pnpm|yarn|bun|bundle) (?:exec|dlx|x)"
)
_LOGINS = ("aws-vault", "doppler", "dotenv", "dotenvx", "op", "infisical", "mise", "chamber")
"""These run what follows `--`, with variables that they add."""
_UNKNOWN = f"{MARK}what it is given{MARK}"
_MAX_VALUES = 200

Lines = list[str] | None


@dataclass
class _Shell:
    cwd: str
    variables: dict[str, list[str]]
    """Every value that a variable may have."""
    depth: int = 0
    pushed: list[str] = field(default_factory=list)

    def child(self) -> "_Shell":
        return _Shell(self.cwd, dict(self.variables), self.depth + 1)


def actions_of_command(command: str | Sequence[str], cwd: str, boundaries: PathBoundaries) -> list[Action]:
    tracer = _Tracer(boundaries)
    paths = {name: [value] for name, value in boundaries.variables.items() if value.startswith("/")}
    shell = _Shell(cwd, paths | {"HOME": [boundaries.home], "TMPDIR": ["/tmp"]})
    if isinstance(command, str):
        tracer.script(command, shell)
    else:
        tracer.run([Command(list(command))], shell)
    return tracer.actions


class _Tracer:
    def __init__(self, boundaries: PathBoundaries) -> None:
        self._boundaries, self._budget = boundaries, Budget()
        self.actions: list[Action] = []
        self._found_processes = False

    def script(self, text: str, shell: _Shell) -> None:
        self._budget.spend(len(text) // 200)
        try:
            commands = parse(text, self._budget, shell.depth)
        except UnclosedQuote:
            # A shell runs the lines before the mistake. Without quotes, all of the text is judged as commands.
            self.actions.append(Action("command"))
            commands = parse(re.sub("['\"]", "", text), self._budget, shell.depth)
        self.run(commands, shell)

    def run(self, commands: list[Command], shell: _Shell) -> Lines:
        output: Lines = None
        piped = False
        for command in commands:
            self._budget.spend(1 + len(shell.variables) // 20, shell.depth)
            in_subshell = command.then in ("|", "|&", "&")
            output = self._command(command, shell.child() if in_subshell else shell, output if piped else None)
            piped = command.then in ("|", "|&")
        return output

    def _command(self, command: Command, shell: _Shell, stdin: Lines) -> Lines:
        outputs = {source: self.run(script, shell.child()) for source, script in command.subshells.items()}
        for operator, target in command.redirects:
            for path in self._expand(target, shell, outputs):
                self._budget.spend(10 + len(path + shell.cwd) // 20)
                if not is_stream(path):
                    action = on_path(self._boundaries, path, shell.cwd, "read" if operator in ("<", "<&") else "write")
                    self.actions.append(replace(action, needs_listing=action.kind == "write"))
            stdin = outputs.get(plain(target)) if operator == "<" else stdin
        assignments = _assignments(command.words)
        raw = command.words[len(assignments) :]
        words = [value for word in raw for value in self._expand(word, shell, outputs)]
        if assignments:
            self.actions.append(Action("command", needs_listing=False))
            # Before a command they hold for it alone, but `read` still sets the variables of this shell.
            shell = shell.child() if raw and raw[0] not in ("read", "cd") else shell
            for name, value in assignments:
                shell.variables[name] = self._expand(value, shell, outputs)
        if not raw:
            return None
        if MARK in raw[0] and MARK not in words[0]:
            words[:1] = words[0].split() or [""]
        stdin = stdin if command.stdin is None else [command.stdin]
        return self._simple(words, shell, stdin, safe=read_only.reads_only(raw))

    def _expand(self, word: str, shell: _Shell, outputs: dict[str, Lines]) -> list[str]:
        values = [""]
        for index, part in enumerate(word.split(MARK)):
            choices = [part]
            if index % 2:
                name = variable[1] if (variable := _VARIABLE.fullmatch(part)) else {"~": "HOME"}.get(part, "")
                known = [shell.cwd] if name == "PWD" else shell.variables.get(name) or outputs.get(part)
                fits = known and len(known) * len(values) <= _MAX_VALUES
                choices = known if known and fits else [f"{MARK}{part}{MARK}"]
            values = [value + choice for value in values for choice in choices]
            self._budget.spend(len(values) + sum(map(len, values)) // 200)
        return values

    def _simple(
        self,
        words: list[str],
        shell: _Shell,
        stdin: Lines,
        wrapper: Action | None = None,
        *,
        safe: bool = False,
        listed: bool = False,
    ) -> Lines:
        self._budget.spend(len(words), shell.depth)
        program = words[0] if words[0].endswith(MARK) else posixpath.basename(words[0])
        rest, cwd = words[1:], shell.cwd
        if program == "git":
            given = split(rest, "-C -c --git-dir --work-tree --namespace", in_order=True)
            rest = given.operands
            for folder in given.values("-C --work-tree"):
                cwd = _enter(cwd, folder)
        script = _script(program, rest, stdin)
        carrier = script is not None or program in _BOOKKEEPING or (program in _WRAPPERS and bool(rest))
        concern = self._concern(words[0], program, rest, shell, stdin)
        action = Action(
            "command",
            (plain(" ".join(words)), plain(" ".join([program, *rest]))),
            concern.text,
            reads_only=safe or (len(words) == 3 and words[0] in _SHELLS and words[1] in ("-c", "-lc")),
            needs_listing=bool(concern.text and not listed) or not (carrier or listed),
            command=wrapper,
            targets=concern.targets,
            creates=concern.creates,
        )
        self.actions.append(action)
        self._files(action, program, rest, cwd)
        self._note(program, rest, shell, stdin)
        if script is not None:
            self._nested(plain(script), shell, same_shell=program == "eval")
        else:
            self._wrapped(action, program, rest, shell, stdin)
        return read_only.printed(program, rest, stdin, cwd, self._boundaries.lane)

    def _concern(self, path: str, program: str, words: list[str], shell: _Shell, stdin: Lines) -> Concern:
        if (text := outbound.concern(program, words)) or outbound.is_dry_run(words):
            return Concern(text)
        assigned = {name: values[0] for name, values in shell.variables.items() if values}
        command = Invocation(path, words, stdin, {**self._boundaries.variables, **assigned})
        self._found_processes |= machine.finds_processes(command)
        if text := remote.concern(command):
            return Concern(text)
        found = databases.concern(command)
        if found != Concern():
            return found
        return machine.concern(command, self._boundaries, after_search=self._found_processes)

    def _nested(self, script: str, shell: _Shell, *, same_shell: bool) -> None:
        if not same_shell:
            self.script(script, shell.child())
            return
        shell.depth += 1
        self.script(script, shell)
        shell.depth -= 1

    def _files(self, action: Action, program: str, words: list[str], cwd: str) -> None:
        for path in read_only.shown(program, words):
            self._budget.spend(10 + len(path + cwd) // 20)
            self.actions.append(on_path(self._boundaries, path, cwd, "read", action))
        for how, target in writes.targets(program, words, self._boundaries.home):
            braces = _BRACES.search(target)
            for path in [target.replace(braces[0], name, 1) for name in braces[1].split(",")] if braces else [target]:
                self._budget.spend(10 + len(path + cwd) // 20)
                if path and not is_stream(path):
                    self.actions.append(on_path(self._boundaries, path, cwd, how, action))

    def _note(self, program: str, words: list[str], shell: _Shell, stdin: Lines) -> None:
        """Keeps track of the folder and the variables."""
        operands = split(words, "-d -p" if program == "read" else "").operands
        if program in ("cd", "pushd"):
            if program == "pushd":
                shell.pushed.append(shell.cwd)
            folder = operands[0] if operands else self._boundaries.home
            folder = shell.variables.get("OLDPWD", [_UNKNOWN])[0] if folder == "-" else folder
            shell.variables["OLDPWD"] = [shell.cwd]
            shell.cwd = _enter(shell.cwd, folder)
        elif program == "popd":
            shell.cwd = shell.pushed.pop() if shell.pushed else _UNKNOWN
        elif program == "for" and words:
            shell.variables[words[0]] = words[2:]
        elif program == "read":
            shell.variables.update(dict.fromkeys(operands, stdin or []))
        elif program in ("export", "local", "declare", "readonly"):
            shell.variables.update({found[1]: [found[2]] for found in map(_ASSIGNMENT.fullmatch, words) if found})

    def _wrapped(self, action: Action, program: str, words: list[str], shell: _Shell, stdin: Lines) -> None:
        """Follows a command that runs another."""
        inner: list[list[str]] = []
        listed = False
        if program in ("command", "builtin") and words[:1] == ["cd"]:
            self._note("cd", words[1:], shell, stdin)
        if program in _WRAPPERS and not (program == "command" and words[:1] in (["-v"], ["-V"])):
            given = split(words, _WRAPPERS[program], in_order=True)
            rest = given.operands[1:] if program in ("timeout", "flock") else given.operands
            assignments = _assignments(rest)
            inner = [rest[len(assignments) :]]
            shell = replace(shell, variables=shell.variables | {name: [value] for name, value in assignments})
            if program == "xargs" and rest:
                holder = next(iter(given.values("-I")), "{}" if given.has("-i") else "")
                names = stdin or [_UNKNOWN]
                inner = self._fill([rest], holder, names) if holder else [rest + names]
            for folder in given.values("-C --chdir -D"):
                shell = replace(shell, cwd=_enter(shell.cwd, folder))
        elif program == "find":
            inner = self._fill(_find_commands(words), "{}", writes.found(words))
        elif runner := _RUNNERS.fullmatch(program) or _RUNNERS.fullmatch(" ".join([program, *words[:1]])):
            valued = "-p -n --with --from --package --python --extra --group"
            inner, listed = [split(words[0 if runner[1] else 1 :], valued, in_order=True).operands], True
        elif program in _LOGINS and "--" in words:
            inner, listed = [words[words.index("--") + 1 :]], True
        elif program in ("yarn", "pnpm", "bun"):  # They also run an installed program by its name.
            rest = split(words, "--filter -F -C --dir --cwd", in_order=True).operands
            rest = rest[1:] if rest[:1] in (["run"], ["exec"]) else rest
            inner, listed = [rest] if rest and rest[0] in RULES else [], True
        elif program.startswith("python") and words[:1] == ["-m"]:
            inner, listed = [words[1:]], True
        for command in filter(None, inner):
            self._simple(command, shell.child(), stdin, action, listed=listed)

    def _fill(self, commands: list[list[str]], holder: str, names: list[str]) -> list[list[str]]:
        size = sum(1 + len(word) for command in commands for word in command)
        self._budget.spend(size * sum(1 + len(name) for name in names) // 200)
        return [[word.replace(holder, name) for word in command] for command in commands for name in names]


def _script(program: str, words: list[str], stdin: Lines) -> str | None:
    """The shell text that a command runs."""
    if program == "eval":
        return " ".join(words)
    if program == "trap":
        return words[0] if words else None
    if program == "npx":
        return next(iter(split(words, "-c --call -p --package", in_order=True).values("-c --call")), None)
    if program == "su":
        return next(iter(split(words, "-c --command").values("-c --command")), None)
    if program not in _SHELLS:
        return None
    given = split(words, "-o -O --rcfile", in_order=True)
    if given.has("-c"):
        return given.operands[0] if given.operands else None
    return " ".join(stdin) if stdin and (given.has("-s") or not given.operands) else None


def _assignments(words: list[str]) -> list[tuple[str, str]]:
    return [(found[1], found[2]) for found in takewhile(bool, map(_ASSIGNMENT.fullmatch, words)) if found]


def _find_commands(words: list[str]) -> list[list[str]]:
    commands: list[list[str]] = []
    inside = False
    for word in words:
        if inside and word not in (";", "+"):
            commands[-1].append(word)
        elif inside := word in ("-exec", "-execdir", "-ok", "-okdir"):
            commands.append([])
    return commands


def _enter(cwd: str, folder: str) -> str:
    return folder if folder.startswith(MARK) else posixpath.join(cwd, folder)
