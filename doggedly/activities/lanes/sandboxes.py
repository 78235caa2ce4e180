"""Makes the sandbox that a task asks for around a lane, and tells of what that refuses."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from doggedly.activities.context import Context, blocking, now
from doggedly.activities.environments.confined import Confined
from doggedly.activities.environments.container import Container
from doggedly.activities.environments.e2b.mirror import Folders
from doggedly.activities.environments.e2b.sandbox import E2b
from doggedly.activities.environments.host_paths import LanePlaces
from doggedly.activities.environments.local import Local
from doggedly.activities.environments.venue import Sandbox
from doggedly.core.sandbox.refusals import Refusal, without_numbers
from doggedly.core.secrets import Redactor
from doggedly.host.e2b_account import run_label
from doggedly.host.processes import Tag
from doggedly.host.sandbox.means import Means, means_for
from doggedly.model.events import Event, Notice, SandboxChosen
from doggedly.model.payloads.requests import LaneConfig
from doggedly.model.task.environment import Service
from doggedly.workspace import files


class LaneSandboxes:
    def __init__(
        self, context: Context, site: LaneConfig, lane: Path, tag: Tag, shell_env: Mapping[str, str], redactor: Redactor
    ) -> None:
        self._context, self._site, self._lane, self._tag = context, site, lane, tag
        self._shell_env, self._redactor = shell_env, redactor
        self._cwd = lane / site.origin.folder
        self._images: dict[str, dict[str, str]] = {}
        self.refusals: list[Refusal] = []
        """What the sandbox has kept from the commands that failed."""
        self.disposable: list[str] = []
        """Paths that commands may write for a trial, with no effect outside the sandbox."""

    @cached_property
    def means(self) -> Means:
        """For a `local` environment. The first call blocks."""
        return means_for(self._site.environment)

    def around(self, local: Local, services: Sequence[Service]) -> Sandbox:
        if self.means.kind == "none":
            return local
        site, scratch = self._site, self._beside("scratch")
        places = LanePlaces(
            checkout=Path(site.origin.repo),
            doggedly_home=self._context.settings.home,
            lanes=self._lane.parent,
            own=[self._lane, scratch, self._beside("venv"), self._beside("build")],
            readable=[Path(site.origin.hub, "objects"), Path(site.origin.hub, "lfs")],
            hidden=list(map(Path, site.hidden_files)),
            allow=site.allow,
        )
        env = {**self._shell_env, **site.environment.env}
        return Confined(self.means, site.environment, local, env, places, self._cwd, scratch, services, self.disposable)

    def isolated(self, variables: Mapping[str, str], services: Sequence[Service], commit: str) -> Sandbox:
        spec, hub = self._site.environment, Path(self._site.origin.hub)
        scratch, home = self._beside("scratch"), self._beside("home")
        if spec.type == "e2b":
            folders = Folders(lane=self._lane, scratch=scratch, home=home, hub=hub)
            label = run_label(self._context.settings, self._context.run)
            return E2b(spec, self._tag, self._shell_env, variables, folders, self._cwd, label, commit, services)
        return Container(
            spec,
            self._tag,
            self._shell_env,
            variables,
            lane=self._lane,
            cwd=self._cwd,
            scratch=scratch,
            home=home,
            objects=hub / "objects",
            checkout=Path(self._site.origin.repo),
            services=services,
            images=self._images,
        )

    def announcement(self) -> list[Event]:
        """What holds, with a warning if that is less than the task would have."""
        spec = self._site.environment
        if spec.type != "local":
            return [SandboxChosen(at=now(), text=f"{spec.type}, {spec.image or 'base'}")]
        events: list[Event] = [SandboxChosen(at=now(), text=self.means.text)]
        if self.means.lacks and spec.sandbox is not False:
            events.append(Notice(at=now(), level="warning", text=f"The sandbox is {self.means.text} {self.means.fix}"))
        return events

    async def with_refusals(self, sandbox: Sandbox, output: str) -> str:
        """Adds what the sandbox has refused, so that it is not taken for a fault of the project's."""
        if not (found := await blocking(sandbox.refusals, output)):
            return output
        self.refusals += found
        await blocking(self.tell_of, found)
        return "\n".join([output.rstrip(), *(refusal.text for refusal in found)])

    def tell_of(self, refusals: Sequence[Refusal]) -> None:
        """Warns the user of each, once in a run."""
        notices = {}
        for refusal in refusals:
            key = files.key(without_numbers(refusal.setting) if refusal.written else refusal.setting)
            notices[f"refused:{key}"] = Notice(at=now(), level="warning", text=self._redactor.text(refusal.text))
        self._context.store.append(self._context.run, notices)

    def _beside(self, name: str) -> Path:
        return self._lane.with_name(f"{self._lane.name}.{name}")
