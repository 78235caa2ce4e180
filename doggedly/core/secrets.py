"""Secret redaction: which variables hold secrets, and text without their values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

MIN_CHARS = 8

_MARKED = re.compile(
    r"(?:^|_)(?:KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|HEADERS|WEBHOOK|JWT|MYSQL_PWD)(?:_|$)"
    r"|(?:APIKEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(?:_|$)"
)
_ABOUT_A_SECRET = re.compile(
    r"^GIT_CONFIG_KEY_|(?:CACHE|PROJECT|SORT|PARTITION)_KEY|PUBLIC|(?<!WEBHOOK)_UR[LI]$"
    r"|_(?:FILE|PATH|DIR|SOCK|ID|NAME|USER|USERNAME|EMAIL|HOST|DOMAIN|ENDPOINT|REGION|TYPE|METHOD|MODE|PROVIDER)$"
)
_ORDINARY = re.compile(r"[A-Za-z][a-z]{,11}|[A-Z]{,12}|[\d.]{,12}|~?(?:/[\w.@ -]+)+/?")
"""A word, a number or a path: `postgres` as a password must not vanish from all other text."""
_BASE64 = re.compile(r"(?=.*[A-Z])(?=.*\d)[A-Za-z\d/+]{32,}=*")
"""One key in 64 starts with a slash, and is no path."""
_LOGIN = re.compile(r"://([^\s/:@]*)(?::([^\s/]+))?@")
_MIN_LINE_CHARS = 20
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<name>[A-Za-z_][\w.-]{,200}+)["']?[ \t]*+(?:=|:(?!//))[ \t]*+"""
    r"""(?:"(?P<double>(?:[^"\\]|\\.){,9999}+)"|'(?P<single>[^']{,9999}+)'|(?P<bare>[^\s"'{\[$][^\r\n]*+))"""
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{,20}PRIVATE KEY-----[\w\s/+=:,]*+")


class Redactor:
    """Replaces each secret by the name of its variable."""

    def __init__(self, *environments: Mapping[str, str], answers: Mapping[str, str] | None = None) -> None:
        """All of `answers` are secret, whatever they look like."""
        self._stand_ins = {
            secret: stand_in
            for environment in environments
            for name, value in environment.items()
            for secret, stand_in in _secrets(name, value)
        } | {value: f"${name}" for name, value in (answers or {}).items() if value}

    def variables(self) -> dict[str, str]:
        """The variable of each secret that is long enough to be looked for in files."""
        return {
            secret: stand_in.strip(":/$@") for secret, stand_in in self._stand_ins.items() if len(secret) >= MIN_CHARS
        }

    def text(self, text: str) -> str:
        # Looking for each is many times faster than one pattern, and nearly every text has none.
        if not (found := [secret for secret in self._stand_ins if secret in text]):
            return text
        pattern = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        return re.sub(pattern, lambda match: self._stand_ins[match[0]], text)

    def json(self, value: Any) -> Any:
        if not self._stand_ins:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.json(key): self.json(item) for key, item in value.items()}
        return [self.json(item) for item in value] if isinstance(value, list) else value


def settings_in(text: str) -> list[dict[str, str]]:
    """The settings of a file in any usual format (env, JSON, YAML, TOML, INI), each named as a variable would be."""
    found = [{"PRIVATE_KEY": key[0]} for key in _PRIVATE_KEY.finditer(text.replace("\\n", "\n"))]
    for setting in _SETTING.finditer(text):
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", setting["name"]).upper()
        bare = re.sub(r"\s+#.*", "", setting["bare"] or "")
        found.append({name: (setting["double"] or setting["single"] or bare).strip()})
    return found


def _secrets(name: str, value: str) -> Iterator[tuple[str, str]]:
    """Each text that gives away the variable's secret, with what stands for it."""
    parts = []
    for login in _LOGIN.finditer(value):
        user, password = login.groups()
        if password:
            yield login[0], f"://${name}@"
            parts += [password, unquote(password)]
        elif len(user) >= _MIN_LINE_CHARS:  # A token in the user's place.
            parts.append(user)
    if _MARKED.search(name.upper()) and not _ABOUT_A_SECRET.search(name.upper()):
        parts += [value.strip(), *_pieces(name.upper(), value)]
    for part in parts:
        if len(part) >= MIN_CHARS and (not _ORDINARY.fullmatch(part) or _BASE64.fullmatch(part)):
            yield part, f"${name}"


def _pieces(name: str, value: str) -> list[str]:
    """What may be printed by itself: a line of a private key, or the token in a header."""
    if name.endswith(("HEADERS", "AUTH", "AUTHORIZATION")):
        pieces = re.split(r"[\s,]|=(?=[^=,\s])", unquote(value))
    else:
        pieces = [line.strip() for line in value.splitlines()]
    return [piece for piece in pieces if len(piece) >= _MIN_LINE_CHARS and not piece.startswith("-----")]
