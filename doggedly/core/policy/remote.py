"""The commands that deploy, change or destroy something on another machine."""

import re
from collections.abc import Callable

from doggedly.core.policy import read_only
from doggedly.core.policy.invocation import Invocation, is_loopback
from doggedly.core.policy.options import split
from doggedly.core.policy.remote_rules import CHANGING, READING, RULES, Rules
from doggedly.core.policy.shell_parser import MARK, Budget, Command, parse

_LOCAL_CLUSTER = re.compile("(kind|k3d)-.+|minikube")
_AWS_VALUED = "--profile --region --endpoint-url --output --query --color --ca-bundle --cli-read-timeout"
_AWS_READS = re.compile(
    "(batch-)?(get|list|describe|head|search|lookup|filter|select|validate|estimate|simulate|test|check|generate"
    "|download|assume|decode)(-.*)?|ls|tail|scan|query|wait|help|presign|log(in|out)|update-kubeconfig|start-query"
)
_SSH_VALUED = "-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w"
_COPY_VALUED = "-i -o -P -F -J -e --rsh --exclude --include --filter --chown --profile --region --acl"
_REMOTE_PATH = re.compile(r"[^/:]+:.*")
_LOOKS = re.compile("uptime|whoami|id|uname|hostname|df|free|ps|date|printenv|journalctl")
_STATUS = re.compile("docker (ps|logs|images|inspect)|systemctl (status|is-active)")


def concern(command: Invocation) -> str:
    program = command.program
    if _is_local(command):
        return ""
    rules = RULES.get(program)
    if rules and command.operands and command.operands[0][0].startswith(MARK) and not command.operands[0][1]:
        return f"It runs a {program} command that is known only when it runs."
    what = _by_rules(command, rules) if rules else None
    if what is None and program in _OTHERS:
        what = _OTHERS[program](command)
    return "" if what is None else f"It changes something remote, with {f'{program} {what}'.strip()}."


def _is_local(command: Invocation) -> bool:
    """Whether the command names an emulator or a development cluster on this machine."""
    endpoints = command.values("--endpoint-url")
    if command.program == "aws" and not endpoints:
        endpoints = [command.variables.get("AWS_ENDPOINT_URL", "")]
    if endpoints:
        return all(map(is_loopback, endpoints))
    contexts = command.values("--context --kube-context")
    return bool(contexts) and all(map(_LOCAL_CLUSTER.fullmatch, contexts))


def _by_rules(command: Invocation, rules: Rules) -> str | None:
    if command.has(rules.free_with) or command.says(rules.free):
        return None
    if phrase := command.says(rules.asks):
        return "" if "*" in phrase else phrase
    if rules.by_verb:
        for word, may_be_value in command.operands:
            for verb in (part.partition("-")[0] for part in word.split(":")):
                if verb in CHANGING.split():
                    return verb
                if verb in READING.split() and not may_be_value:
                    return None
    asks_about_itself = command.has("--version -h") or list(command.words) in (["-v"], ["-V"])
    return "" if rules.by_default and not asks_about_itself else None


def _aws(command: Invocation) -> str | None:
    operands = split(command.words, _AWS_VALUED).operands
    if len(operands) < 2 or operands[0] == "configure" or operands[-1] == "help" or command.has("--dryrun"):
        return None
    if operands[:2] in (["s3", "cp"], ["s3", "sync"]):
        return "s3" if _uploads(operands[2:], command) else None
    return None if _AWS_READS.fullmatch(operands[1]) else operands[0].replace(MARK, "")[:40]


def _copy(command: Invocation) -> str | None:
    operands = split(command.words, _COPY_VALUED).operands
    if command.program not in ("scp", "rsync"):
        verbs = [at for at, word in enumerate(operands) if word in ("cp", "copy", "copyto", "sync", "rsync")]
        operands = operands[verbs[0] + 1 :] if verbs else []
    elif len(operands) > 2:
        operands = [operands[0], operands[-1]]
    return "" if _uploads(operands, command) else None


def _uploads(paths: list[str], command: Invocation) -> bool:
    return any(_REMOTE_PATH.fullmatch(command.resolved(path)) for path in paths[1:])


def _ssh(command: Invocation) -> str | None:
    after_host = split(command.words, _SSH_VALUED, in_order=True).operands[1:]
    script = " ".join(split(after_host, _SSH_VALUED, in_order=True).operands or command.stdin or [])
    return None if _only_reads(parse(script.replace(MARK, ""), Budget())) else ""


def _kubectl(command: Invocation) -> str | None:
    if command.says("exec"):
        words = list(command.words)
        inner = words[words.index("--") + 1 :] if "--" in words else []
        return None if inner and _only_reads([Command(inner)]) else "exec"
    return _copy(command) if command.says("cp") else None


def _only_reads(commands: list[Command]) -> bool:
    for each in commands:
        writes = any(operator != "<" and target != "/dev/null" for operator, target in each.redirects)
        if writes or not all(map(_only_reads, each.subshells.values())):
            return False
        looks = not each.words or _LOOKS.fullmatch(each.words[0]) or _STATUS.fullmatch(" ".join(each.words[:2]))
        if not (looks or read_only.reads_only(each.words)):
            return False
    return True


def _http(command: Invocation) -> str | None:
    """POST is left alone, as many interfaces read with it."""
    if command.program in ("curl", "wget"):
        valued = "-X --request --method -H --header -d --data --data-raw --data-binary --json -u --user -o -w -F -T -b"
        given = split(command.words, f"{valued} -m --max-time --connect-timeout --retry")
        methods, urls = given.values("-X --request --method"), given.operands
    else:
        operands = split(command.words, "-a --auth").operands
        methods, urls = operands[:1], [url for url in operands[1:2] if not url.startswith(":")]
    method = next((method.upper() for method in methods if method.upper() in ("DELETE", "PUT", "PATCH")), None)
    urls = [command.resolved(url) for url in urls]
    return None if all(map(is_loopback, [url for url in urls if "://" in url] or urls)) else method


def _supabase(command: Invocation) -> str | None:
    changes = command.says("db reset, migration up, migration down, migration repair")
    return changes if changes and command.has("--linked --db-url") else None


_OTHERS: dict[str, Callable[[Invocation], str | None]] = {
    "aws": _aws,
    "ssh": _ssh,
    "supabase": _supabase,
    "gcloud": lambda command: "ssh" if command.says("compute ssh") else _copy(command),
    **dict.fromkeys(("kubectl", "oc"), _kubectl),
    **dict.fromkeys(("scp", "rsync", "gsutil", "rclone", "s3cmd", "azcopy"), _copy),
    **dict.fromkeys(("curl", "wget", "http", "https", "xh"), _http),
}
