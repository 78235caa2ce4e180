"""Reads a prompt from a file or a stream."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from doggedly.core.tasks.prompt_text import title_of
from doggedly.loading.taskfile import read_text
from doggedly.loading.yaml_document import Document, Unreadable
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task

_PROSE = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
_DATA = (".json", ".jsonl", ".yaml", ".yml", ".toml", ".xml", ".csv")


@dataclass(frozen=True)
class Prompt:
    text: str
    source: str
    title: str = ""


def is_prompt_file(path: Path) -> bool:
    """Some editors add `.txt` to `task.yaml`, so a text file with only the keys of a task is one."""
    if path.suffix.casefold() == ".txt":
        with suppress(InputError, Unreadable):
            data = Document(read_text(path)).data
            return not (isinstance(data, dict) and "prompt" in data and data.keys() <= Task.model_fields.keys())
    return path.suffix.casefold() in _PROSE and not path.is_dir()


def read_prompt(file: Path) -> Prompt:
    prompt = document_prompt(read_text(file), str(file))
    return Prompt(prompt.text, prompt.source, file.name) if file.suffix.casefold() in _DATA else prompt


def document_prompt(text: str, source: str) -> Prompt:
    if not text.strip():
        raise InputError(f"{source} is empty. It must say what is to be done.")
    return Prompt(text, source, title_of(text))
