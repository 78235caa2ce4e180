"""Applies a part of a sandbox to its own process, and then becomes the command. It imports little, to start quickly.

confine.py landlock ACCESS:PATH... -- COMMAND...
confine.py listen SOCKET PORT... -- COMMAND...
"""

import os
import sys

_EXECUTE, _WRITE_FILE, _READ_FILE, _TRUNCATE, _CONNECT = 1, 2, 4, 1 << 14, 1 << 16
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _PATH_BENEATH, _NO_NEW_PRIVS = 444, 445, 446, 1, 38
_SIGPIPE, _SIGXFSZ = 13, 25


def grants(rules: dict[str, str], path: str = "/", access: str = "read") -> list[tuple[str, str]]:
    """Landlock can only add access. So a folder that holds a stricter rule is granted entry by entry."""
    order = ["hidden", "private", "read", "write"]
    access, prefix = rules.get(path, access), path.rstrip("/") + "/"
    inner = {each: rule for each, rule in rules.items() if each.startswith(prefix) and each != path}
    floor = min([access, *inner.values()], key=order.index)
    names = {each[len(prefix) :].partition("/")[0] for each in inner}
    if floor != access and os.access(path, os.R_OK):
        names.update(os.listdir(path))  # noqa: PTH208
    return [(path, floor), *(grant for name in names for grant in grants(inner, prefix + name, access))]


def landlock(words: list[str]) -> None:
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)

    def call(number: int, *arguments: int | bytes | None) -> int:
        result: int = libc.syscall(number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
        if result < 0:
            sys.exit(f"Landlock: {os.strerror(ctypes.get_errno())}")
        return result

    version = call(_CREATE_RULESET, None, 0, 1)
    read = _EXECUTE | _READ_FILE | _CONNECT * (version >= 9)
    write = read | _WRITE_FILE | _TRUNCATE * (version >= 3)
    ruleset = call(_CREATE_RULESET, (write | _CHANGE_FOLDER).to_bytes(8, sys.byteorder), 8, 0)
    for path, access in grants({path: access for access, _, path in (word.partition(":") for word in words)}):
        if access in ("read", "write") and os.path.exists(path) and not os.path.islink(path):  # noqa: PTH110, PTH114
            handle = os.open(path, os.O_PATH)
            rights = read if access == "read" else write | _CHANGE_FOLDER * os.path.isdir(path)  # noqa: PTH112
            rule = rights.to_bytes(8, sys.byteorder) + handle.to_bytes(4, sys.byteorder)
            call(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
            os.close(handle)
    libc.prctl(_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    call(_RESTRICT_SELF, ruleset, 0)


def listen(words: list[str]) -> None:
    """Opens ports on the sandbox's own loopback, and hands them to the proxy outside."""
    import socket

    with socket.socket(fileno=int(words[0])) as proxy:
        listeners = [socket.create_server(("127.0.0.1", int(port))) for port in words[1:]]
        socket.send_fds(proxy, [b"."], [listener.fileno() for listener in listeners])


def become(command: list[str]) -> None:
    """Undoes what Python's start changed: it ignores two signals, and may set a locale variable."""
    import _signal  # type: ignore[import-not-found]

    for number in (_SIGPIPE, _SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:  # noqa: PTH123
        env = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0") if entry)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        sys.exit(f"execvp {command[0]}: {error.strerror}")


if __name__ == "__main__":
    end = sys.argv.index("--")
    {"landlock": landlock, "listen": listen}[sys.argv[1]](sys.argv[2:end])
    become(sys.argv[end + 1 :])
