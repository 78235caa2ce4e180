"""The commands that destroy data in a database server, or change a remote one."""

import re

from doggedly.core.policy.invocation import Concern, Invocation, address, is_loopback
from doggedly.core.policy.options import split
from doggedly.core.policy.shell_parser import MARK

_SQL = ("psql", "pgcli", "mysql", "mariadb", "sqlcmd", "cqlsh", "clickhouse-client", "cockroach", "usql", "snowsql")
_STATEMENT = r"(?:^|;)[ \t]*"
_SQL_DESTROYS = re.compile(
    rf"{_STATEMENT}(?:drop\s+\w|truncate\s|delete\s+from\s|alter\s+table\s[^;]{{0,200}}\sdrop\s)", re.I | re.M
)
_SQL_WRITES = re.compile(rf"{_STATEMENT}(?:insert|update|create|alter|grant|revoke|replace|merge)\s", re.I | re.M)
_MONGO = (re.compile(r"\.(drop\w*|delete\w+|remove)\("), re.compile(r"\.(insert|update|replace|create|rename)\w*\("))
_REDIS = (
    re.compile(r"^(flushall|flushdb|shutdown|del|unlink)\b", re.I | re.M),
    re.compile(r"^([hm]?set\w*|[lr]push|[sz]add|[hx]del|[sz]rem|expire|rename)\b", re.I | re.M),
)
_CLIENTS = {
    **dict.fromkeys((*_SQL, "bq"), (_SQL_DESTROYS, _SQL_WRITES)),
    **dict.fromkeys(("mongo", "mongosh"), _MONGO),
    **dict.fromkeys(("redis", "valkey"), _REDIS),
}
_RESTORES = ("pg_restore", "mongorestore", "mongoimport")
_MIGRATIONS = {
    "prisma": "migrate reset, migrate deploy, migrate dev, db push, db execute",
    "drizzle-kit": "push, migrate",
    "alembic": "upgrade, downgrade",
    **dict.fromkeys(("rails", "rake", "sequelize"), "db:drop*, db:reset, db:migrate*, db:rollback, db:schema:load"),
    **dict.fromkeys(("python", "python3"), "*manage.py migrate, *manage.py flush"),
}
_USUAL_PORTS = ("", "5432", "3306", "6379", "27017", "1433", "9042", "26257")
_USUAL_SOCKETS = re.compile(r"(/var)?/run/.*|/tmp/?|/tmp/mysql\.sock")
_NAMED_DATABASE = re.compile(r"\b(create|drop)\s+database\s+(?:if\s+(?:not\s+)?exists\s+)?[\"`]?([\w-]+)", re.I)
_TEST_NAME = re.compile(r"(^|[_-])tests?($|[_\d-])", re.I)
_VALUED = "-h -p -P -U -u -d -D -c -e -f -n -a -v -O -T -E -S --host --port --username --user --dbname --eval"


def destroys(sql: str) -> bool:
    return bool(_SQL_DESTROYS.search(sql))


def concern(command: Invocation) -> Concern:
    program = command.program
    if phrase := command.says(_MIGRATIONS.get(program, "")):
        url = command.variables.get("DATABASE_URL", "")
        remote = "://" in url and "." in address(url)[0].strip(".") and not is_loopback(url)
        if remote or command.variables.get("RAILS_ENV") == "production":
            return Concern(f"It migrates a remote database, with {program} {phrase.replace('*', '')}.")
    if program not in (*_CLIENTS, *_RESTORES, "createdb", "dropdb", "mysqladmin"):
        return Concern()
    texts = [*(word.partition("=")[2] if word.startswith("--") else word for word in command.words)]
    texts += [*split(command.words, _VALUED).values("-c -e"), *(command.stdin or []), " ".join(command.stdin or [])]
    destructive, writing = _effect(command, texts)
    host, port, database = _server(command)
    if program == "bq" or not (host == "" or host.startswith("/") or is_loopback(host)):
        return Concern(f"It changes a remote database, with {program}." if destructive or writing else "")
    named = [found for text in texts for found in _NAMED_DATABASE.finditer(text)]
    made = [found[2] for found in named if found[1].lower() == "create"] + [database] * (program == "createdb")
    names = [found[2] for found in named if found[1].lower() == "drop"] or [database]
    # The user's own server is at the usual port or socket. Another is a service of the run, or the agent's own.
    own_server = port not in _USUAL_PORTS or (host.startswith("/") and not _USUAL_SOCKETS.fullmatch(host))
    if not destructive or own_server or all(map(_TEST_NAME.search, names)):
        return Concern(creates=tuple(f"database {name}" for name in made))
    text = f"It destroys data in a database that the agent did not create, with {program}."
    return Concern(text, tuple(f"database {name}" for name in names), tuple(f"database {name}" for name in made))


def _effect(command: Invocation, texts: list[str]) -> tuple[bool, bool]:
    """Whether it destroys data, and whether it may write any."""
    if command.program in _CLIENTS:
        destructive, writing = (any(map(pattern.search, texts)) for pattern in _CLIENTS[command.program])
        inline = command.stdin or command.has("-c --command -e --execute --eval -Q -q --query -l --list -V --version")
        # Statements from a file or a pipe cannot be read.
        return destructive, writing or (command.program in _SQL and not inline) or command.has("-f --file")
    if command.program in _RESTORES:
        return command.has("--clean -c --drop"), not command.has("-l --list")
    drops = command.program == "dropdb" or bool({"drop", "shutdown"} & set(command.words))
    return drops, command.program == "createdb"


def _server(command: Invocation) -> tuple[str, str, str]:
    """The host, port and database that a client connects to. An empty one is the client's default."""
    words, env = [command.resolved(word) for word in command.words], command.variables
    given, postgres = split(words, _VALUED), command.program in ("psql", "pgcli", "pg_restore", "createdb", "dropdb")
    operands = [] if command.program in ("redis", "valkey") else given.operands
    databases = [*given.values("-d -D --dbname --database"), *operands[-1 if command.program == "mysqladmin" else 0 :]]
    for word in [*databases[:1], *given.values("-u --uri --url")]:
        if "://" in word:
            host, port, database = address(word)
            return host or "".join(re.findall(r"[?&]host=([^&]*)", word)), port, database
        if "host=" in word:
            pairs = dict(re.findall(r"(\w+)=(\S*)", word))
            return pairs.get("host", ""), pairs.get("port", ""), pairs.get("dbname", "")
    database = databases[0] if databases else ""
    mysql = command.program.startswith(("mysql", "mariadb"))
    usual = env.get("PGHOST") if postgres else env.get("MYSQL_HOST") if mysql else ""
    hosts = [*given.values("-h --host -S"), *command.values("--socket"), usual]
    ports = [*given.values("-P --port" if mysql else "-p --port"), env.get("PGPORT") if postgres else ""]
    unknown = MARK if database.startswith(MARK) else ""  # It may be a URL.
    return next(filter(None, hosts), unknown), next(filter(None, ports), ""), database
