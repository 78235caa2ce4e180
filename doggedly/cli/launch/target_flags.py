"""Lets `run` take the flags of its TARGET, and `doggedly NAME` stand for `doggedly run NAME`."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer.core import TyperCommand, TyperGroup

if TYPE_CHECKING:
    from doggedly.loading.target import Target

HELP = ("--help", "-h")


@dataclass
class CommandLine:
    """A command line of `run`, taken apart."""

    taken: dict[str, bool]
    """The command's flags, and whether each takes a value."""
    own: list[str] = field(default_factory=list)
    target: str | None = None
    others: list[str] = field(default_factory=list)
    """What follows the target and is not the command's."""


def commands_of(context: Any) -> dict[str, Any]:
    return dict(context.find_root().command.commands)


def options_of(command: Any) -> dict[str, bool]:
    options = [param for param in command.params if param.param_type_name == "option"]
    found = {name: not param.is_flag for param in options for name in (*param.opts, *param.secondary_opts)}
    return found | dict.fromkeys(HELP, False)


def split(command: Any, args: Sequence[str]) -> CommandLine:
    words = CommandLine(options_of(command))
    rest = iter(args)
    for word in rest:
        switches = word[:1] == "-" and word[1:] and all(f"-{letter}" in words.taken for letter in word[1:])
        if switches or word.partition("=")[0] in words.taken:
            words.own.append(word)
            if words.taken.get(word) and (value := next(rest, None)) is not None:
                words.own.append(value)
        elif words.target is not None:
            words.others.append(word)
        else:
            words.own.append(word)
            words.target = None if word.startswith("-") else word
    return words


class RunCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = ctx.meta["words"] = split(self, args)
        if words.target is not None and any(word in HELP for word in words.own):
            from doggedly.cli.common import say
            from doggedly.loading.target import open_target

            if (target := open_target(words.target, defaults=True)).args is not None:
                say(help_text(words.target, target, words.taken))
                ctx.exit()
        return super().parse_args(ctx, list(words.own))


class Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not args[0].startswith("-"):
            from doggedly.core.tasks.faults import nearest
            from doggedly.loading.lookup import all_named, named

            if found := named(args[0]):
                by_name = found.place == "package" and not Path(found.name).exists()
                args = ["run", found.name if by_name else str(found.path), *args[1:]]
            elif (guess := nearest(args[0], [*(each.name for each in all_named()), *self.commands])) and named(guess):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {guess!r}?")
            elif " " in args[0]:
                ctx.fail(f"No such command. If that is the prompt: doggedly run --prompt {shlex.quote(args[0])}")
        return super().resolve_command(ctx, args)


def help_text(typed: str, target: "Target", taken: Collection[str]) -> str:
    import json

    lines = [f"Usage: doggedly run {shlex.quote(typed)} [FLAGS]", "", target.description or target.task.title]
    if target.when_to_use:
        lines.append(f"When to use: {target.when_to_use}")
    if target.phases:
        lines.append(f"Phases: {', '.join(target.phases)}")
    flags = target.flags(taken)
    width = min(34, max((len(flag.usage) for flag in flags), default=0))
    lines += ["", "Its flags:" if flags else "It has no flags of its own."]
    for flag in flags:
        default = (target.args or {}).get(flag.field, flag.default)
        note = "[required]" if flag.required else ""
        if default is not None:
            note = f"[default: {json.dumps(default)}]"
        lines.append(f"  {flag.usage:<{width}}  {' '.join([*flag.description.split(), note])}".rstrip())
    if flags:
        lines.append("  --args JSON gives any of them as one object.")
    return "\n".join([*lines, "", "`doggedly run --help` lists the flags of every run."])


def clashes(target: "Target", words: CommandLine) -> list[str]:
    """A note for each flag of the command that was given, and that the target has too."""
    given = {word.partition("=")[0] for word in words.own}
    return [
        f"note: {plain.name} is a flag of `run` itself. The script's `{flag.field}` is {flag.name}."
        for plain, flag in zip(target.flags(), target.flags(words.taken), strict=True)
        if plain.name != flag.name and plain.name in given
    ]
