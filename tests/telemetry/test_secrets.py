import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.secrets import Redactor

VALUE = "Zq81-4f9a1c77e2"


@pytest.mark.parametrize(
    "name",
    [
        "ANTHROPIC_API_KEY",
        "GH_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "PGPASSWORD",
        "db_pass",
        "SLACK_WEBHOOK_URL",
        "SENTRY_DSN",
    ],
)
def test_a_name_marks_a_secret(name):
    assert Redactor({name: VALUE}).text(f"is {VALUE}.") == f"is ${name}."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, VALUE) for name in ("GIT_AUTHOR_NAME", "PWD", "KEYBOARD", "MAX_TOKENS", "TOKEN_URL", "SSH_AUTH_SOCK")),
        *(
            ("SOME_PASSWORD", value)
            for value in ("", "x1y2z3", "postgres", "Password", "100000000", "/home/me/.ssh/id")
        ),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("ORIGIN", "ssh://git@example.com/shop"),
    ],
)
def test_ordinary_text_survives(name, value):
    assert Redactor({name: value}).text(f"is {value}.") == f"is {value}."


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        ("postgres://app:app@db/x", "app at postgres://app:app@db/x", "app at postgres://$PLACE@db/x"),
        ("redis://:p%40ss-w0rd@cache", "p@ss-w0rd or p%40ss-w0rd", "$PLACE or $PLACE"),
        ("https://a1b2c3d4e5f6a1b2c3d4e5@git/x", "https://a1b2c3d4e5f6a1b2c3d4e5@git/x", "https://$PLACE@git/x"),
    ],
)
def test_a_login_in_a_url_is_secret_under_any_name(value, text, expected):
    assert Redactor({"PLACE": value}).text(text) == expected


def test_parts_that_are_printed_by_themselves():
    token, line = "/9fK2mQx7Lw0pZr4Tb8Vn1Yc5Hd3Js6Ga/Ue0Xo2i", "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU="
    env = {"A_KEY": f"-----BEGIN PRIVATE KEY-----\n{line}\n", "B_HEADERS": f"a=b,Authorization=Bearer%20{token}"}
    assert Redactor(env).json([line, {token: [1, None]}]) == ["$A_KEY", {"$B_HEADERS": [1, None]}]


def test_an_answer_is_secret_however_short():
    assert Redactor(answers={"PIN": "12", "NONE": ""}).text("a 12") == "a $PIN"


@settings(derandomize=True)
@given(st.lists(st.text("ab1", min_size=7, max_size=9).map("-".__add__), min_size=1, max_size=3), st.data())
def test_no_secret_is_left_whole(secrets, data):
    redactor = Redactor({f"X{n}_TOKEN": secret for n, secret in enumerate(secrets)})
    text = redactor.text("".join(data.draw(st.lists(st.sampled_from(secrets) | st.text("ab1- ", max_size=5)))))
    assert not any(secret in text for secret in secrets)


@pytest.mark.program
def test_a_log_in_a_pipe_is_json_with_ids_and_without_secrets():
    program = """
import logging, os, structlog
from doggedly.host import logs
from doggedly.core.secrets import Redactor
logs.configure_logging("info")
logs.name_trace("fix-it", 255)
logs.REDACTOR.set(lambda: Redactor({"RUN_TOKEN": "of-the-run-1"}))
structlog.get_logger().error("failed", run="fix-it", exc_info=ValueError("of-the-run-1"))
about = {"temporal_workflow": {"workflow_id": "fix-it/sub-1"}}
logging.getLogger("temporalio").warning("with %s", os.environ["TEMPORAL_API_KEY"], extra=about)
"""
    done = subprocess.run([sys.executable, "-c", program], env={"TEMPORAL_API_KEY": VALUE}, capture_output=True)

    ours, theirs = map(json.loads, done.stderr.splitlines())
    assert (ours["exception"], theirs["event"]) == ("ValueError: $RUN_TOKEN", "with $TEMPORAL_API_KEY")
    assert {(line["run"], line["trace_id"]) for line in (ours, theirs)} == {("fix-it", "0" * 30 + "ff")}
