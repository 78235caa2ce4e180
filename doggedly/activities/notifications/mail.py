"""Sends mail through the SMTP server that the run's shell names."""

import smtplib
import ssl
from collections.abc import Mapping
from email.message import EmailMessage
from email.utils import formatdate

from doggedly.activities.notifications.dedupe import TIMEOUT_SECONDS, TryLater
from doggedly.core.text import one_line
from doggedly.model.errors import SetupError

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


def send_mail(to: str, id: str, subject: str, text: str, env: Mapping[str, str]) -> None:
    user, password = _setting(env, "USER"), env.get("DOGGEDLY_SMTP_PASSWORD", "")
    if "@" not in (sender := _setting(env, "FROM") or user):
        raise SetupError("set DOGGEDLY_SMTP_FROM to the sender's address")
    if not (user + password).isascii():
        raise SetupError("DOGGEDLY_SMTP_USER and DOGGEDLY_SMTP_PASSWORD must be ASCII")
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = sender, one_line(to, 20_000), subject
    mail["Date"], mail["Message-ID"] = formatdate(), f"<{id}@doggedly.invalid>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(text, cte="quoted-printable")
    try:
        refused = _send_smtp(mail, user, password, env)
    except smtplib.SMTPRecipientsRefused as error:
        transient = all(code < 500 for code, _ in error.recipients.values())
        raise (TryLater if transient else SetupError)("the mail server refused every recipient") from None
    except smtplib.SMTPAuthenticationError as error:
        raise (TryLater if error.smtp_code < 500 else SetupError)("the mail server refused the login") from None
    except smtplib.SMTPResponseException as error:
        why = f"the mail server answered with code {error.smtp_code}"
        raise (TryLater if error.smtp_code < 500 else SetupError)(why) from None
    except (smtplib.SMTPNotSupportedError, ssl.SSLCertVerificationError) as error:
        raise SetupError(f"check DOGGEDLY_SMTP_HOST and DOGGEDLY_SMTP_SECURITY: {str(error).rstrip('.')}") from None
    except OSError as error:
        raise TryLater(f"the mail server could not be reached ({type(error).__name__})") from None
    if refused:
        raise SetupError(f"the mail server refused {len(refused)} of the recipients, and took the others")


def _send_smtp(mail: EmailMessage, user: str, password: str, env: Mapping[str, str]) -> Mapping[str, object]:
    host, security = _setting(env, "HOST"), _setting(env, "SECURITY").lower() or "starttls"
    if not host:
        raise SetupError("set DOGGEDLY_SMTP_HOST in the shell that starts the run")
    if security not in _PORTS:
        raise SetupError("DOGGEDLY_SMTP_SECURITY must be starttls, tls or none")
    if user and security == "none":
        raise SetupError("a password is sent only over TLS. Change DOGGEDLY_SMTP_SECURITY, or unset DOGGEDLY_SMTP_USER")
    port = _setting(env, "PORT") or str(_PORTS[security])
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise SetupError("DOGGEDLY_SMTP_PORT must be a number from 1 to 65535")
    trust = ssl.create_default_context(cafile=env.get("SSL_CERT_FILE") or None)
    with (
        smtplib.SMTP_SSL(host, int(port), timeout=TIMEOUT_SECONDS, context=trust)
        if security == "tls"
        else smtplib.SMTP(host, int(port), timeout=TIMEOUT_SECONDS)
    ) as server:
        if security == "starttls":
            server.starttls(context=trust)
        if user:
            server.login(user, password)
        return server.send_message(mail)


def _setting(env: Mapping[str, str], name: str) -> str:
    return env.get(f"DOGGEDLY_SMTP_{name}", "").strip()
