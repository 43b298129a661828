import contextlib
import functools
import smtplib
from collections.abc import Iterable, Mapping
from typing import Any

from channels.contract import Failed, Message, Outcome, Provider, Sent, Unavailable, Unknown
from channels.email import bounces, mime, oauth, replies
from channels.email.config import SmtpConfig, parse_sender
from channels.email.replies import Stage
from channels.email.server import Reply, Server, exchange
from core.vocabulary import Channel

# Giving up on this reply means sending the mail again, so it gets far longer than the others.
FINAL_REPLY_SECONDS = 120

_ENVELOPE = ((Stage.MAIL, 2), (Stage.RCPT, 2), (Stage.DATA, 3))

_last_accepted: dict[Server, str] = {}


class _Refusal(Exception):
    def __init__(self, stage: Stage, code: int, text: bytes) -> None:
        self.stage, self.code, self.text = stage, code, text.decode(errors="replace")


class Smtp(Provider):
    kind = "smtp"
    channel = Channel.EMAIL
    Config = SmtpConfig
    # Just under the 50 that Postfix allows one client.
    default_connections = 48

    def __init__(self, name: str, config: Mapping[str, Any]) -> None:
        super().__init__(name, config)
        self._server = Server.parse(config["url"])
        self._sender_name, self._sender = parse_sender(config["from"])
        self._bounce_address = parse_sender(config["bounce_address"])[1] if config.get("bounce_address") else ""
        self._session: smtplib.SMTP | None = None

    def send(self, message: Message) -> Outcome:
        mail = mime.compose(message, self._sender, self._sender_name)
        was_open = self._session is not None
        outcome = self._transact(message, mail)
        # Servers drop idle connections, and close busy ones after so many mails. Neither is an outage.
        if was_open and self._session is None and isinstance(outcome, Unavailable):
            return self._transact(message, mail)
        return outcome

    def check(self) -> Unavailable | None:
        try:
            self._connected()
        except OSError as error:
            return self._unreachable(error)
        return None

    def close(self) -> None:
        if session := self._session:
            with contextlib.suppress(OSError):
                if session.sock:
                    session.sock.settimeout(1)
                session.quit()
            self._drop()

    def _transact(self, message: Message, mail: bytes) -> Outcome:
        try:
            session = self._connected()
            if (limit := session.esmtp_features.get("size", "")).isdecimal() and 0 < int(limit) < len(mail):
                return Failed(f"The mail has {len(mail)} bytes, and the server takes {limit}.")
            self._send_envelope(session, message)
            return self._send_content(session, message, mail)
        except _Refusal as refusal:
            return self._refused(refusal, message)
        except OSError as error:
            return self._unreachable(error)

    def _connected(self) -> smtplib.SMTP:
        if self._session is None:
            token = functools.partial(oauth.access_token, self.config) if self.config.get("oauth_token_url") else None
            self._session = self._server.open(token)
        return self._session

    def _send_envelope(self, session: smtplib.SMTP, message: Message) -> None:
        sender = bounces.return_path(self._bounce_address, message.id) if self._bounce_address else self._sender
        commands = (f"MAIL FROM:<{sender}>\r\n", f"RCPT TO:<{message.address}>\r\n", "DATA\r\n")
        if "pipelining" in session.esmtp_features:
            answers: Iterable[Reply] = exchange(session, "".join(commands).encode(), len(commands))
        else:
            answers = (exchange(session, command.encode())[0] for command in commands)
        for (stage, expected), (code, text) in zip(_ENVELOPE, answers, strict=False):
            if code // 100 != expected:
                # RFC 2920: a server may invite the content although it refused every recipient.
                if isinstance(answers, list) and answers[-1][0] == 354:
                    exchange(session, b".\r\n")
                raise _Refusal(stage, code, text)

    def _send_content(self, session: smtplib.SMTP, message: Message, mail: bytes) -> Outcome:
        try:
            [(code, text)] = exchange(session, mail + b".\r\n", seconds=FINAL_REPLY_SECONDS)
        except OSError as error:
            self._drop()
            return Unknown(f"The mail server did not answer the end of the message: {error}")
        if code // 100 != 2:
            raise _Refusal(Stage.END, code, text)
        _last_accepted[self._server] = message.address
        return Sent()

    def _refused(self, refusal: _Refusal, message: Message) -> Outcome:
        words = "" if message.sensitive and refusal.stage is Stage.END else " ".join(refusal.text.split())[:200]
        detail = f"The mail server answered {refusal.stage} with {refusal.code} {words}".strip()
        outcome = replies.classify(refusal.stage, refusal.code, refusal.text, detail)
        try:
            if refusal.code == 421 or self._connected().rset()[0] != 250:
                self._drop()
            elif replies.is_policy_refusal(refusal.stage, refusal.text) and self._still_relays(message.address):
                return Failed(detail)
        except OSError:
            self._drop()
        return outcome

    def _still_relays(self, refused: str) -> bool:
        """Offer the last recipient that the server took, sending nothing, to learn whom the refusal was about."""
        known_good = _last_accepted.get(self._server, refused)
        if known_good == refused:
            return False
        session = self._connected()
        accepted = session.mail(self._sender)[0] == 250 and session.rcpt(known_good)[0] // 100 == 2
        session.rset()
        return accepted

    def _unreachable(self, error: OSError) -> Unavailable:
        self._drop()
        words = str(error)
        if isinstance(error, smtplib.SMTPResponseException):
            oauth.forget_token(self.config)
            text = error.smtp_error
            words = f"{error.smtp_code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
        return Unavailable(f"{self._server.host}:{self._server.port} cannot be used: {' '.join(words.split())[:200]}")

    def _drop(self) -> None:
        if self._session:
            self._session.close()
            self._session = None
