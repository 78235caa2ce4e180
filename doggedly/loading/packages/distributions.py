"""Installs one distribution into a folder with pip, and reads its metadata."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

from doggedly.core.tasks.faults import listing, printable, quoted
from doggedly.loading.lookup import NAME, SUFFIXES, entry_of
from doggedly.loading.packages.registry import GROUP
from doggedly.model.errors import InputError

MAX_COMMANDS = 200
_PIP_LINES = 15


def requirement_of(source: str) -> str:
    """What pip is given for a SOURCE."""
    source = source.strip()
    if not source or source.startswith("-") or not source.isprintable():
        raise InputError(f"{quoted(source)} is no source. Give a path, a git URL or a package's name.")
    path = os.path.expanduser(source)  # noqa: PTH111 (pathlib's raises for an unknown `~user`)
    if any(os.path.isfile(Path(path, name)) for name in ("pyproject.toml", "setup.py")):  # noqa: PTH113
        return Path(path).resolve().as_uri()
    if scp := re.fullmatch(r"(git@[\w.-]+):(.+)", source):
        return f"git+ssh://{scp[1]}/{scp[2]}"
    if "://" in source:
        return f"git+{source}" if re.fullmatch(r"(https?|ssh|file)://.*\.git(@.+)?(#.+)?", source) else source
    if source.endswith((".whl", ".tar.gz", ".zip")) and os.path.isfile(path):  # noqa: PTH113
        return Path(path).resolve().as_uri()
    if "/" in source or source.startswith((".", "~")) or source.endswith((".whl", ".tar.gz", *SUFFIXES)):
        raise InputError(
            f"{printable(source, 300)} is neither a folder with a pyproject.toml, a wheel nor a source archive. "
            "Check the path, or write a package with `doggedly init --package FOLDER`."
        )
    return source


def fetch(requirement: str, site: Path) -> Distribution:
    """Installs a distribution into `site`, without its dependencies."""
    pip = [sys.executable, "-P", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"]
    done = subprocess.run(
        [*pip, "--no-deps", "--no-compile", "--no-user", "--target", site, "--", requirement],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    found = list(distributions(path=[str(site)]))
    if done.returncode or len(found) != 1:
        said = [printable(line, 500) for line in done.stdout.splitlines() if line.strip()][-_PIP_LINES:]
        raise InputError("\n  ".join(["pip could not install it. Check the source, and what pip says:", *said]))
    return found[0]


def provenance(distribution: Distribution) -> tuple[str, str]:
    """A distribution's source with and without a revision. pip has taken any password out of a URL."""
    direct = json.loads(distribution.read_text("direct_url.json") or "{}")
    if not direct:
        return f"{distribution.name}=={distribution.version}", ""
    url = direct["url"].rstrip("/")
    inner = f"#subdirectory={direct['subdirectory']}" if "subdirectory" in direct else ""
    if vcs := direct.get("vcs_info"):
        revision = f"@{vcs['requested_revision']}" if "requested_revision" in vcs else ""
        return f"{vcs['vcs']}+{url}{revision}{inner}", f"{vcs['vcs']}+{url}{inner}"
    place = unquote(urlsplit(url).path) if url.startswith("file:") and not inner else url + inner
    return place, place


def commands_in(distribution: Distribution, site: Path) -> dict[str, str]:
    """The path in `site` of each command."""
    try:
        points = list(distribution.entry_points.select(group=GROUP))
    except (TypeError, ValueError):
        raise InputError("its entry_points.txt cannot be read. Build the package again.") from None
    if not 0 < len(points) <= MAX_COMMANDS:
        raise InputError(
            f"{distribution.name} declares {len(points) or 'no'} commands. A package lists 1 to {MAX_COMMANDS} "
            f'under [project.entry-points."{GROUP}"] in its pyproject.toml.'
        )
    commands: dict[str, str] = {}
    faults = []
    for point in points:
        lead, stem = f"the command {quoted(point.name)}", point.value.replace(".", "/")
        if not NAME.fullmatch(point.name) or point.name.casefold() in map(str.casefold, commands):
            faults.append(f"{lead} needs a name of its own, of up to 80 letters, digits, `-` and `_`")
        elif not re.fullmatch(r"[\w-]{1,200}(\.[\w-]{1,200}){0,9}", point.value):
            faults.append(f"{lead} is {quoted(point.value)}. Write it like `package.module`, with no `:function`")
        elif len(found := _targets(site, stem)) == 1:
            commands[point.name] = found[0]
        elif found:
            faults.append(f"{lead} could be {' or '.join(found)}. Rename one")
        else:
            faults.append(
                f"{lead} has no {stem}.py, {stem}.yaml or folder of that name with a main.py or task.yaml. "
                "Check the name, and that the build includes the file"
            )
    if faults:
        raise InputError(listing(faults))
    return commands


def _targets(site: Path, stem: str) -> list[str]:
    files = [stem + suffix for suffix in SUFFIXES if (site / (stem + suffix)).is_file()]
    return [*files, stem] if entry_of(site / stem) else files
