"""Reaches the user's account at e2b, and finds and removes the sandboxes of a run there."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from doggedly.core.tasks.layers import value_at
from doggedly.host.install import install_command
from doggedly.host.settings import Settings
from doggedly.model.errors import EngineDown, SetupError

_OPTIONS = ("api_key", "domain", "api_url", "sandbox_url", "http_version")


def options_of(env: Mapping[str, str]) -> dict[str, Any]:
    """The SDK would read the worker's own variables, and not those of the run's shell."""
    if not find_spec("e2b"):
        raise SetupError(f"environment.type e2b needs e2b's SDK. Install it: {install_command('e2b')}")
    if not env.get("E2B_API_KEY"):
        raise SetupError("environment.type e2b needs your key. Export E2B_API_KEY.")
    return {name: env[f"E2B_{name.upper()}"] for name in _OPTIONS if env.get(f"E2B_{name.upper()}")}


def run_label(settings: Settings, run: str) -> dict[str, str]:
    """The metadata of a run's sandboxes. A team's account may serve several stores."""
    return {"doggedly_run": run, "doggedly_store": hashlib.sha256(settings.store_url.encode()).hexdigest()[:16]}


@contextmanager
def translating_errors() -> Iterator[None]:
    """What waiting may mend becomes `EngineDown`."""
    import e2b.exceptions as errors

    try:
        yield
    except SetupError:
        raise
    except errors.AuthenticationException as error:
        raise SetupError(f"e2b refuses the key: {error}\nCorrect E2B_API_KEY.") from None
    except (errors.TemplateException, errors.InvalidArgumentException, errors.NotEnoughSpaceException) as error:
        raise SetupError(f"e2b refuses the sandbox: {error}\nCheck the template in environment.image.") from None
    except Exception as error:  # The SDK also lets the errors of its HTTP and RPC libraries through.
        raise EngineDown(f"e2b failed: {error or type(error).__name__}") from error


def find_sandboxes(options: dict[str, Any], label: dict[str, str]) -> list[str]:
    """The ids of those that run or are paused."""
    from e2b import Sandbox, SandboxQuery

    with translating_errors():
        pages, found = Sandbox.list(SandboxQuery(metadata=label), **options), list[str]()
        while pages.has_next:
            found += [each.sandbox_id for each in pages.next_items()]
        return found


def remove_sandboxes(options: dict[str, Any], label: dict[str, str]) -> None:
    from e2b import Sandbox

    for found in find_sandboxes(options, label):
        with translating_errors():
            Sandbox.kill(found, **options)


def remove_run_sandboxes(settings: Settings, run: str, task: Any, env: Mapping[str, str]) -> str | None:
    """For a run that has ended, with its task as plain JSON. Returns what kept it from doing so."""
    if value_at(task, "environment", "type") == "e2b":
        try:
            remove_sandboxes(options_of(env), run_label(settings, run))
        except SetupError as error:
            return f"Run {run} may have paused sandboxes at e2b, which `doggedly clean {run}` removes: {error}"
    return None
