import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from doggedly.activities.notifications.dedupe import Held, TryLater
from doggedly.activities.notifications.mail import send_mail
from doggedly.activities.notifications.slack import Slack, update_thread
from doggedly.model.errors import SetupError
from doggedly.model.events import QuestionAsked
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.run import RunOptions
from doggedly.store.runs import Store
from tests.support.servers.slack import SlackStandIn


def test_senders_that_race_post_each_message_once(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/store.db")) as store, closing(SlackStandIn()) as server:
        asked = {id: QuestionAsked(at=datetime.now(UTC), question=Question(id=id, text=id)) for id in ("q1", "q2")}
        store.register("run", "execution", {}, RunOptions(), asked)
        slack, server.limited = Slack.from_env(server.env), 1
        with pytest.raises(TryLater) as limited:
            update_thread(slack, store, "run", "#builds")
        assert limited.value.seconds == 1
        with pytest.raises(SetupError, match="invite the app"):
            update_thread(slack, store, "run", "#elsewhere")

        def send(_):
            with suppress(Held):
                update_thread(slack, store, "run", "#builds")

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(send, range(12)))
        assert [one["text"] for one in server.messages] == ["run started", "run asks: q1", "run asks: q2"]


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_needs_a_trusted_server_and_the_right_login(tmp_path, security):
    authority, context, box = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), Mailbox()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tls = {"ssl_context": context, "auth_require_tls": False} if security == "tls" else {"tls_context": context}

    def log_in(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"right", handled=False)

    settings = {"HOST": "127.0.0.1", "PORT": str(port), "SECURITY": security, "USER": "bot@example.com"}
    env = {f"DOGGEDLY_SMTP_{name}": value for name, value in settings.items()}
    env |= {"DOGGEDLY_SMTP_PASSWORD": "right", "SSL_CERT_FILE": str(tmp_path / "ca.pem")}

    def send(**changes):
        send_mail("a@example.com, b@example.com", "id", "Done: café", "naïve\n.\nend", env | changes)

    server = Controller(
        box, "127.0.0.1", port, authenticator=log_in, server_hostname="localhost", ready_timeout=60, **tls
    )
    server.start()
    try:
        with pytest.raises(SetupError, match="certificate"):
            send(SSL_CERT_FILE="")
        with pytest.raises(SetupError, match="refused the login"):
            send(DOGGEDLY_SMTP_PASSWORD="wrong")
        with pytest.raises(SetupError, match="only over TLS"):
            send(DOGGEDLY_SMTP_SECURITY="none")
        send()
    finally:
        server.stop()
    ((recipients, mail),) = box
    assert (recipients, mail["Subject"]) == (["a@example.com", "b@example.com"], "Done: café")
    assert mail.get_content().splitlines() == ["naïve", ".", "end"]
