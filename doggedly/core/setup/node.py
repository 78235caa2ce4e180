"""The set-up of a JavaScript package: npm, pnpm, Yarn or Bun."""

import posixpath
from fnmatch import fnmatchcase

from doggedly.core.setup.project import Project, Step, strings, upwards

_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_TRACES = {
    "pnpm": ("node_modules/.modules.yaml",),
    "yarn": ("node_modules/.yarn-integrity", "node_modules/.yarn-state.yml", ".pnp.cjs"),
    "npm": ("node_modules/.package-lock.json",),
}
_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces")
_OUTPUTS = ("main", "module", "types", "exports", "bin")
_MAX_PACKAGES = 500


def node_steps(project: Project, folder: str) -> list[Step]:
    root = _root(project, folder)
    needs = any(project.data(place, "package.json", key) for place in (root, folder) for key in _NEEDS)
    manager = manager_of(project, folder)
    needs = needs or project.has(root, "pnpm-workspace.yaml", *_LOCKS[manager])
    steps = [Step("node_modules", root, _installs(project, root, manager))] if needs else []
    if project.data(root, "package.json", "scripts", "build") and _is_built(project, root):
        steps.append(Step("build", root, [f"{manager} run build"]))
    return steps


def manager_of(project: Project, folder: str) -> str:
    """The package manager that the user installed with, or else the one that the project or the check names."""
    root = _root(project, folder)
    named = [
        *(name for name, traces in _TRACES.items() if project.user_has(root, *traces)),
        str(project.data(root, "package.json", "packageManager")).partition("@")[0],
        *(name for name, locks in _LOCKS.items() if project.has(root, *locks) and project.checks_name(name)),
        *(name for name, locks in _LOCKS.items() if project.has(root, *locks)),
        *(["pnpm"] if project.has(root, "pnpm-workspace.yaml") else []),
        *(name for name in _LOCKS if project.checks_name(name)),
    ]
    known = [name for name in named if name in _LOCKS] or ["npm"]
    return next(filter(project.has_program, known), known[0])


def _root(project: Project, folder: str) -> str:
    """Where the package is installed from: the top of its workspace, or its own folder."""
    for above in upwards(folder):
        if above == folder and project.has(folder, *(lock for locks in _LOCKS.values() for lock in locks)):
            break
        members = strings(project.data(above, "package.json", "workspaces"))
        inside = posixpath.relpath(f"/{folder}", f"/{above}")
        if project.has(above, "pnpm-workspace.yaml") or any(
            fnmatchcase(inside, posixpath.normpath(m)) for m in members
        ):
            return above
    return folder


def _installs(project: Project, root: str, manager: str) -> list[str]:
    if manager == "npm":
        strict, loose = "npm ci", "npm install --no-save"
    elif manager == "pnpm":
        # Without a terminal, pnpm stops where it would ask whether to make node_modules anew.
        install = "pnpm install --config.confirmModulesPurge=false"
        strict, loose = f"{install} --frozen-lockfile", f"{install} --no-frozen-lockfile"
    elif manager == "yarn":
        modern = project.has(root, ".yarnrc.yml") or "__metadata:" in project.text(root, "yarn.lock")[:2000]
        strict, loose = f"yarn install {'--immutable' if modern else '--frozen-lockfile'}", "yarn install"
    else:
        strict, loose = "bun install --backend=copyfile --frozen-lockfile", "bun install --backend=copyfile"
    last = ["npm install --no-save --legacy-peer-deps"] if manager == "npm" else []
    return [*([strict] if project.has(root, *_LOCKS[manager]) else []), loose, *last]


def _is_built(project: Project, root: str) -> bool:
    """Whether a package's entry point is a file that git lacks, and that the user has built in their checkout."""
    manifests = (path for path in project.files if posixpath.basename(path) == "package.json")
    packages = [folder for folder in map(posixpath.dirname, manifests) if root in upwards(folder)][:_MAX_PACKAGES]
    for package in (folder for folder in packages if _root(project, folder) == root):
        manifest = project.data(package, "package.json")
        for entry in strings([manifest.get(key) for key in _OUTPUTS] if isinstance(manifest, dict) else None):
            path = posixpath.normpath(posixpath.join(package, entry))
            if path not in project.files and project.installed(path):
                return True
    return False
