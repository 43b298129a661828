"""A stand-in for an SMS centre that speaks SMPP 3.4. It reads packets with smpplib, which Visnyk does not use."""

import itertools
import struct
import time
import types
import uuid

import pytest
import smpplib.gsm
import smpplib.smpp

from tests.support.api_stand_in import Received, StandIn

SUBMIT, DELIVER, UNBIND, BIND, ENQUIRE, RESPONSE = 0x04, 0x05, 0x06, 0x09, 0x15, 0x80000000
_NO_CLIENT = types.SimpleNamespace(sequence=0, next_sequence=lambda: 0)


class SmppStandIn(StandIn):
    kind = "smpp"
    address = "+380501234567"
    bad_address = "+380500000000"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.password = "smpp-pw"
        self.parts = []
        """Each submit_sm that it took."""
        self.commands = []
        """The command and status of every packet that it got."""
        self.receipt_before_answer = None
        """A state, such as DELIVRD, to report before it answers each message."""
        self.bound = []
        self._sequence = itertools.count(1)
        self._joining = {}

    @property
    def config(self):
        account = {"system_id": "visnyk", "password": self.password, "sender": "Reestr"}
        return {"host": "127.0.0.1", "port": self.port, "tls": bool(self.tls), **account}

    @property
    def receipt_answers(self):
        return [status for command, status in self.commands if command == DELIVER | RESPONSE]

    def revoke_credentials(self):
        self.password = "another"

    def refuse_next(self, status):
        self.troubles.append(status)

    def send_receipt(self, message_id, state="DELIVRD", connection=None):
        dates = "submit date:2611020900 done date:2611020901"
        text = f"id:{message_id} sub:001 dlvrd:001 {dates} stat:{state} err:000 text:id:9 stat:UNDELIV"
        self.deliver(text.encode(), connection=connection)

    def deliver(self, text, esm_class=0x04, options=None, connection=None):
        body = b"\0\x01\x01380501234567\0\x05\0Reestr\0" + bytes([esm_class, *[0] * 8, len(text)]) + text
        body += b"".join(struct.pack(">HH", tag, len(value)) + value for tag, value in (options or {}).items())
        self.ask(DELIVER, body, connection)

    def ask(self, command, body=b"", connection=None):
        (connection or self.bound[-1]).sendall(_packet(command, 0, next(self._sequence), body))

    def converse(self, connection, reader):
        try:
            while len(head := reader.read(16)) == 16:
                length, command, status, sequence = struct.unpack(">IIII", head)
                raw = head + reader.read(length - 16)
                self.commands.append((command, status))
                if command & RESPONSE:
                    continue
                if command == SUBMIT and self.hanging:
                    reader.read()
                    return
                trouble = (0x08 if self.down else self.next_trouble()) if command == SUBMIT else None
                answer = (trouble, b"") if isinstance(trouble, int) else self._answer(connection, command, raw)
                if trouble == "lose":
                    return
                connection.sendall(_packet(command | RESPONSE, answer[0], sequence, answer[1]))
        finally:
            self.bound = [each for each in self.bound if each is not connection]

    def _answer(self, connection, command, raw):
        if command not in (BIND, SUBMIT):
            return 0, b""
        pdu = smpplib.smpp.parse_pdu(raw, client=_NO_CLIENT)
        if command == BIND:
            if (pdu.system_id, pdu.password, pdu.interface_version) != (b"visnyk", self.password.encode(), 0x34):
                return 0x0E, b""
            self.bound.append(connection)
            return 0, b"stand-in\0"
        if self.delay:
            time.sleep(self.delay)
        return self._take(connection, pdu) if connection in self.bound else (0x04, b"")

    def _take(self, connection, pdu):
        address = ("+" if pdu.dest_addr_ton == 1 else "") + pdu.destination_addr.decode()
        if address == self.bad_address:
            return 0x0B, b""
        joined = pdu.esm_class & 0x40
        header, text = (pdu.short_message[:6], pdu.short_message[6:]) if joined else (b"\1\1", pdu.short_message)
        if len(text) > {0: (160, 153), 8: (140, 134)}[pdu.data_coding][bool(joined)]:
            return 0x01, b""
        self.parts.append(pdu)
        message_id = f"A{uuid.uuid4().hex[:11]}".upper()
        key = address, header[:-1] if joined else message_id
        parts = self._joining.setdefault(key, {})
        parts[header[-1]] = text.decode("utf-16-be") if pdu.data_coding == 8 else _from_gsm(text)
        if len(parts) == header[-2]:
            whole = "".join(part for _, part in sorted(self._joining.pop(key).items()))
            self.received.append(Received(message_id.lower(), address, whole, vars(pdu)))
            if self.receipt_before_answer:
                self.send_receipt(message_id, self.receipt_before_answer, connection)
        return 0, message_id.encode() + b"\0"


def _from_gsm(codes):
    table, units = smpplib.gsm.GSM_CHARACTER_TABLE, iter(codes)
    return "".join(table[0x80 + next(units)] if code == 0x1B else table[code] for code in units)


def _packet(command, status, sequence, body):
    return struct.pack(">IIII", 16 + len(body), command, status, sequence) + body


@pytest.fixture
def smpp():
    with SmppStandIn() as stand_in:
        yield stand_in
