"""The prompt that `--prompt` or `--prompt-file` gives."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from doggedly.cli.common import say
from doggedly.loading.prompts import Prompt, document_prompt, read_prompt
from doggedly.loading.taskfile import text_of
from doggedly.model.errors import InputError

_STDIN = ("-", "/dev/stdin", "/dev/fd/0")


def given_prompt(text: str | None, file: str | None) -> Prompt | None:
    if text is not None and file is not None:
        raise InputError("--prompt and --prompt-file both give the prompt. Leave out one of the two.")
    if text == "-" or file in _STDIN:
        return _from_stdin()
    if file is not None:
        return read_prompt(Path(os.path.expanduser(file)))  # noqa: PTH111 (pathlib's raises for an unknown `~user`)
    return None if text is None else Prompt(text, "--prompt")


def _from_stdin() -> Prompt:
    if sys.stdin is None:
        raise InputError("stdin is closed. Pipe the prompt in, or use --prompt-file.")
    if sys.stdin.isatty():
        say("Type the prompt. End it with Ctrl-D on an empty line.", err=True)
    prompt = document_prompt(text_of(sys.stdin.buffer, "stdin"), "stdin")
    if sys.stderr.isatty() and not sys.stdin.isatty():
        _read_from_terminal()
    return prompt


def _read_from_terminal() -> None:
    """Makes the terminal stdin, as a pager does, so that the consent and later questions are still asked."""
    terminal = sys.stderr.fileno()  # After `su` the device cannot be opened, but a shell's stderr can be read.
    with suppress(OSError):
        terminal = os.open(os.ttyname(terminal), os.O_RDONLY | os.O_NOCTTY)
    os.dup2(terminal, 0)
    sys.stdin = open(0, encoding=sys.stdin.encoding, closefd=False)  # noqa: SIM115 (it stays open to the end)
