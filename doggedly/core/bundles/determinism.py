"""The determinism check of a user's Python: what would differ on a replay, and what its bundle must hold."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

_CLOCK = "reads the clock. Use `doggedly.now()`"
_RANDOM = "is random. Use `doggedly.random()`"
_FILES = "uses the worker's files. Use `asset(...)` for a file beside this one, or `shell(...)` for the workspace"
_ENVIRONMENT = "reads the worker's environment. Pass the value as an argument or a setting"
_PROCESS = "acts on the worker's processes. Use `shell(...)` or `check(...)`"
_NETWORK = "uses the network. Use `shell(...)`, or let an agent do it"
_THREADS = "uses threads or processes. Use `parallel(...)`"
_INPUT = "waits for a terminal. Use `await ask(...)`"

PURE_OS = {"path", "fspath", "fsencode", "fsdecode", "PathLike", "sep", "linesep", "pathsep", "curdir", "pardir"}
OS_PATH_READS = [
    "exists",
    "lexists",
    "isfile",
    "isdir",
    "islink",
    "ismount",
    "getsize",
    "getmtime",
    "getatime",
    "getctime",
    "samefile",
    "realpath",
    "abspath",
    "expanduser",
    "expandvars",
]
_PATH_READS = [
    "read_text",
    "read_bytes",
    "write_text",
    "write_bytes",
    "open",
    "exists",
    "is_file",
    "is_dir",
    "is_symlink",
    "iterdir",
    "glob",
    "rglob",
    "walk",
    "stat",
    "mkdir",
    "rmdir",
    "touch",
    "unlink",
    "rename",
    "chmod",
    "resolve",
    "absolute",
    "expanduser",
    "cwd",
    "home",
]
_KEEP_A_PATH = {"parent", "parents", "joinpath", "with_name", "with_suffix", "with_stem", "relative_to"}
_PATH = "pathlib.Path"

_NAMES = {
    _CLOCK: "time.time time.time_ns time.monotonic time.monotonic_ns time.perf_counter time.perf_counter_ns "
    "time.process_time time.localtime datetime.datetime.now datetime.datetime.utcnow datetime.datetime.today "
    "datetime.date.today",
    _RANDOM: "random secrets os.urandom numpy.random",
    "is random. Use `doggedly.uuid4()`": "uuid.uuid1 uuid.uuid4 uuid.uuid7",
    _FILES: "open io.open io.FileIO codecs.open gzip.open bz2.open lzma.open tarfile.open os shutil glob tempfile "
    "fileinput filecmp shelve dbm sqlite3.connect "
    + " ".join([*(f"os.path.{name}" for name in OS_PATH_READS), *(f"{_PATH}.{name}" for name in _PATH_READS)]),
    _ENVIRONMENT: "os.environ os.getenv os.putenv os.getcwd os.getpid os.cpu_count sys.argv platform getpass dotenv",
    _PROCESS: "subprocess os.system os.popen os.fork os.kill os._exit os.abort signal asyncio.subprocess "
    "asyncio.create_subprocess_exec asyncio.create_subprocess_shell",
    _NETWORK: "socket urllib.request http.client http.server ftplib smtplib requests httpx aiohttp urllib3 "
    "asyncio.open_connection asyncio.start_server webbrowser",
    "blocks the worker. Use `await sleep(...)`": "time.sleep",
    _THREADS: "threading _thread multiprocessing concurrent.futures asyncio.to_thread",
    "gives results in an order that changes. Use `parallel(...)`": "asyncio.wait asyncio.as_completed",
    _INPUT: "input breakpoint sys.stdin getpass.getpass",
}
_ADVICE: dict[str, str | None] = {name: advice for advice, names in _NAMES.items() for name in names.split()}
_ADVICE |= dict.fromkeys(["random.Random", "secrets.compare_digest", *(f"os.{name}" for name in PURE_OS)])
# With this many arguments or fewer, the call fills in the rest from the clock or from chance.
_UNLESS_GIVEN = {
    "random.Random": (0, _RANDOM),
    "time.strftime": (1, _CLOCK),
    **dict.fromkeys(["time.gmtime", "time.ctime", "time.asctime"], (0, _CLOCK)),
}


@dataclass(frozen=True)
class Import:
    line: int
    module: str
    level: int = 0
    names: tuple[str, ...] = ()
    optional: bool = False
    """It stands in a `try` that catches its failure."""


@dataclass
class SourceFindings:
    faults: list[tuple[int, str]] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    assets: list[tuple[int, str]] = field(default_factory=list)
    subruns: list[tuple[int, str]] = field(default_factory=list)


def refusal(name: str) -> str:
    """Why a dotted name may not be used, and what to use in its place."""
    name = name.removeprefix("__builtins__.").removesuffix(".__call__")
    return f"`{name}` {_advice(name) or 'would not be the same on a replay. Use `shell(...)`, or pass the value in'}"


def _advice(name: str) -> str | None:
    while name and name not in _ADVICE:
        name = name.rpartition(".")[0]
    return _ADVICE.get(name)


def read_source(source: str) -> SourceFindings:
    findings = SourceFindings()
    try:
        tree = ast.parse(source)
        compile(tree, "", "exec", dont_inherit=True)
        _Reader(findings).scope(tree, {})
    except SyntaxError as error:
        return SourceFindings([(error.lineno or 1, f"SyntaxError: {error.msg}")])
    except (ValueError, RecursionError, MemoryError):
        return SourceFindings([(1, "cannot be read as Python. It has a NUL or is nested too deeply")])
    findings.faults = sorted(set(findings.faults))
    return findings


Names = dict[str, str | None]
"""What each name stands for: something imported, a path, or None for anything else of the user's."""

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class _Reader:
    def __init__(self, findings: SourceFindings) -> None:
        self.findings = findings

    def scope(self, owner: ast.AST, outer: Names) -> None:
        nodes = list(_scope_nodes(owner))
        names = outer | self._bound(nodes, outer)
        inner = {id(node.value) for node, _ in nodes if isinstance(node, ast.Attribute)}
        for node, _ in nodes:
            if isinstance(node, _SCOPES):
                self.scope(node, outer if isinstance(owner, ast.ClassDef) else names)
            elif isinstance(node, ast.Call):
                self._call(node, _dotted(node.func, names) or "")
            elif isinstance(node, ast.Name | ast.Attribute) and id(node) not in inner:
                name = _dotted(node, names) or ""
                is_module = isinstance(node, ast.Name) and names.get(node.id) == name and "." not in name
                if _advice(name) and not is_module and not name.endswith(("Error", "Exception")):
                    self.findings.faults.append((node.lineno, refusal(name)))

    def _bound(self, nodes: list[tuple[ast.AST, bool]], outer: Names) -> Names:
        names: Names = {}
        for node, optional in nodes:
            match node:
                case ast.Import():
                    for alias in node.names:
                        top = alias.name.partition(".")[0]
                        names[alias.asname or top] = alias.name if alias.asname else top
                        self.findings.imports.append(Import(node.lineno, alias.name, optional=optional))
                case ast.ImportFrom(module=module, level=level):
                    taken = tuple(alias.name for alias in node.names)
                    self.findings.imports.append(Import(node.lineno, module or "", level, taken, optional))
                    names |= {a.asname or a.name: f"{'.' * level}{module}.{a.name}" for a in node.names}
                case (
                    ast.Name(id=name, ctx=ast.Store())
                    | ast.arg(arg=name)
                    | ast.FunctionDef(name=name)
                    | ast.AsyncFunctionDef(name=name)
                    | ast.ClassDef(name=name)
                ):
                    names.setdefault(name, None)
        for node, _ in nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if _dotted(value, outer | names) == _PATH:
                    names[name] = _PATH
        return names

    def _call(self, call: ast.Call, name: str) -> None:
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        most, advice = _UNLESS_GIVEN.get(name, (-1, ""))
        if len(given) <= most:
            self.findings.faults.append((call.lineno, f"`{name}()` {advice}"))
        lists = {"asset": self.findings.assets, "subrun": self.findings.subruns}
        named = lists.get(name.rpartition(".")[2]) if name.startswith(("doggedly.", ".")) or name in lists else None
        if named is not None and given and isinstance(given[0], ast.Constant) and isinstance(given[0].value, str):
            named.append((call.lineno, given[0].value))


def _dotted(node: ast.AST, names: Names) -> str | None:
    """The full name of what an expression refers to. A path that is made or joined counts as its class."""
    match node:
        case ast.Name(id=name):
            return names.get(name, name if name in ("open", "input", "breakpoint", "asset", "subrun") else None)
        case ast.Attribute(value=value, attr=attr) if owner := _dotted(value, names):
            return _PATH if owner == _PATH and attr in _KEEP_A_PATH else f"{owner}.{attr}"
        case ast.Call(func=inner) | ast.BinOp(left=inner, op=ast.Div()) | ast.Subscript(value=inner):
            return _PATH if _dotted(inner, names) == _PATH else None
    return None


def _scope_nodes(owner: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """The nodes of one scope that a run can reach, each with whether a failed import would be caught there."""
    stack = [(node, False) for node in reversed(list(_evaluated(owner)))]
    while stack:
        node, optional = stack.pop()
        yield node, optional
        if isinstance(node, ast.Try):
            caught = [ast.unparse(handler.type) if handler.type else "Exception" for handler in node.handlers]
            optional |= any(word in text for text in caught for word in ("Import", "ModuleNotFound", "Exception"))
        if not isinstance(node, _SCOPES):
            stack += [(child, optional) for child in reversed(list(_evaluated(node)))]


def _evaluated(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.If) and _never_true(node.test):
        yield from node.orelse
        return
    annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        # A type is not a use, but `Annotated[..., Field(default_factory=...)]` holds one.
        yield from (n for n in ast.walk(child) if isinstance(n, ast.Call)) if child is annotation else [child]


def _never_true(test: ast.expr) -> bool:
    text = ast.unparse(test)
    return text.rpartition(".")[2] == "TYPE_CHECKING" or text in ("__name__ == '__main__'", "'__main__' == __name__")
