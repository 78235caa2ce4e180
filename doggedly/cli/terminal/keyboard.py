"""Reads what the person at the terminal types. Prompts go to stderr, so that stdout can be a pipe."""

import select
import sys
import termios
from collections.abc import Callable, Sequence


def read(prompt: str, meanwhile: Callable[[], None] = lambda: None) -> str:
    """One line, without its end. Raises `EOFError` at Ctrl-D."""
    print(prompt, end="", file=sys.stderr, flush=True)
    while not select.select([sys.stdin], [], [], 0.5)[0]:
        meanwhile()
    line: bytes = sys.stdin.buffer.readline()
    if not line:
        print(file=sys.stderr)
        raise EOFError
    return line.decode(sys.stdin.encoding, errors="replace").rstrip("\r\n")


def read_unseen(prompt: str, meanwhile: Callable[[], None] = lambda: None) -> str:
    """Reads one line with the terminal's echo off."""
    usual, quiet = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    quiet[3] = quiet[3] & ~termios.ECHO | termios.ECHONL
    termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, quiet)
    try:
        return read(prompt, meanwhile)
    finally:
        # Flushed, so that half a secret does not reach the shell.
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, usual)


def forget_typed() -> None:
    """Discards pending input: keys that were pressed before a question was shown are no answer to it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


def choose(prompt: str, words: Sequence[str]) -> str:
    """One of the words, typed whole or by its first letter. Empty for Enter alone, and for Ctrl-D."""
    while True:
        try:
            typed = read(prompt).strip().casefold()
        except EOFError:
            return ""
        for word in ("", *words):
            if typed in (word, word[:1]):
                return word


def confirm(prompt: str) -> bool:
    return choose(f"{prompt} [y/N] ", ("yes", "no")) == "yes"
