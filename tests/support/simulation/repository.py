"""A repository in memory: a commit is a counter with a dict of files."""

from dataclasses import dataclass

from doggedly.model.payloads.requests import Merged

BASE = "c0"
MARKER = "<<<<<<<"


@dataclass(frozen=True)
class Commit:
    files: dict[str, str]
    parents: tuple[str, ...] = ()
    message: str = ""


class Repository:
    def __init__(self):
        self.commits = {BASE: Commit({})}

    def files(self, commit):
        return dict(self.commits[commit].files)

    def commit(self, start, files, message):
        """Gives `start` itself if no file has changed."""
        return start if files == self.files(start) else self._add(files, [start], message)

    def changed(self, since, commit):
        before, after = self.files(since), self.files(commit)
        return sorted(path for path in before | after if before.get(path) != after.get(path))

    def merge(self, ours, theirs, message, *, squash):
        """As `Hub.merge`, except that any two changes to one file conflict."""
        base = max(self._ancestors(ours) & self._ancestors(theirs), key=lambda commit: int(commit[1:]))
        if base == theirs:
            return Merged(commit=ours)
        is_squashed = (self.commits[theirs].parents, self.commits[theirs].message) == ((ours,), message)
        if base == ours and (is_squashed or not squash):
            return Merged(commit=theirs)
        files, conflicts = self.files(ours), []
        for path in self.changed(base, theirs):
            wanted = self.files(theirs).get(path)
            if files.get(path) not in (self.files(base).get(path), wanted):
                conflicts.append(path)
                wanted = f"{MARKER}\n{files.get(path) or ''}{wanted or ''}"
            files[path] = wanted
        files = {path: text for path, text in files.items() if text is not None}
        if squash and not conflicts:
            return Merged(commit=self.commit(ours, files, message))
        return Merged(commit=self._add(files, [ours, theirs], message), conflicts=conflicts)

    def settle(self, ours, theirs, resolved, message):
        """The merge with a resolver's files, unless those still hold a conflict marker."""
        if marked := [path for path, text in self.files(resolved).items() if MARKER in text]:
            return Merged(commit=resolved, conflicts=marked)
        return Merged(commit=self._add(self.files(resolved), [ours, theirs], message))

    def _add(self, files, parents, message):
        name = f"c{len(self.commits)}"
        self.commits[name] = Commit(dict(files), tuple(parents), message)
        return name

    def _ancestors(self, commit):
        found, ahead = set(), [commit]
        while ahead:
            if (name := ahead.pop()) not in found:
                found.add(name)
                ahead += self.commits[name].parents
        return found
