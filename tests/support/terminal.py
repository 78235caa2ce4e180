"""The command on a pseudo-terminal."""

import os
import select
import subprocess
import termios
from contextlib import suppress

from doggedly.core.text import plain
from tests.support.stack import until


class Terminal:
    def __init__(self, project, *args, term="dumb", stdin=None, size=(0, 0)):
        self._fd, inner = os.openpty()
        termios.tcsetwinsize(inner, size)
        command, env = [project.home.program, *map(str, args)], project.env | {"TERM": term}
        streams = {"stdin": stdin or inner, "stdout": inner, "stderr": inner}
        self._process = subprocess.Popen(command, cwd=project.repo, env=env, **streams)
        os.close(inner)
        self.raw, self._seen = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        print(self.text)
        self._process.kill()
        self._process.wait()
        os.close(self._fd)

    @property
    def text(self):
        with suppress(OSError):  # Once the command has ended.
            while select.select([self._fd], [], [], 0)[0] and (more := os.read(self._fd, 65536)):
                self.raw += more
        return plain(self.raw.decode(errors="replace"))

    def reply(self, prompt, typed, end="\n"):
        until(lambda: self._process.poll() is not None or prompt in self.text[self._seen :])
        self._seen = self.text.index(prompt, self._seen) + len(prompt)
        self.press(f"{typed}{end}")

    def press(self, keys):
        os.write(self._fd, keys.encode())

    def exit_code(self):
        until(lambda: (self.text, self._process.poll())[1] is not None)
        return self._process.returncode
