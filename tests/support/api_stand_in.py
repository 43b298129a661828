"""What the stand-ins for providers share. Each is a plain class on a loopback port, so benchmarks use them too."""

import contextlib
import json
import socket
import threading
import time
from collections import deque
from typing import NamedTuple
from urllib.parse import parse_qsl


class Received(NamedTuple):
    reference: str
    address: str
    text: str
    sent: dict
    """The provider's own form of the message."""


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)

    def form(self):
        return dict(parse_qsl(self.body.decode()))


class StandIn:
    """A thread for each connection. `delay` is the seconds that each call takes."""

    kind: str
    address: str
    """One that it takes."""

    def __init__(self, delay: float = 0, tls=None):
        self.delay = delay
        self.tls = tls
        self.received: list[Received] = []
        self.connections = 0
        self.most_at_once = 0
        self.port = 0
        self.troubles = deque()
        self.down = False
        """Answers every message as its provider does in an outage."""
        self.hanging = False
        """Reads each message and never answers."""
        self._open = set()
        self._listener = None

    @property
    def config(self) -> dict:
        """The `config` of a provider that uses it."""
        raise NotImplementedError

    def converse(self, connection, reader) -> None:
        raise NotImplementedError

    def lose_next_answer(self):
        """Takes the next message, and closes the connection instead of answering."""
        self.troubles.append("lose")

    def start(self):
        """After `stop`, it comes back on the same port."""
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=256)
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()
        return self

    def stop(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_connections()

    def drop_connections(self):
        for connection in list(self._open):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def next_trouble(self):
        with contextlib.suppress(IndexError):
            return self.troubles.popleft()

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            self._open.add(connection)
            self.most_at_once = max(self.most_at_once, len(self._open))
            with connection.makefile("rb") as reader:
                self.converse(connection, reader)
        self._open.discard(connection)
        connection.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class ApiStandIn(StandIn):
    """HTTP/1.1. `answer` returns a status, a body (bytes, or a value for JSON) and, if it likes, headers."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.calls = 0
        """Calls that carried messages, whatever the answer was."""

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    def answer(self, request: Request) -> tuple:
        raise NotImplementedError

    def carries_message(self, request: Request) -> bool:
        return request.method == "POST"

    def answer_next(self, status: int, body=b"", headers=None):
        """Gives this answer to the next message, and does not take it."""
        self.troubles.append((status, body, headers))

    def converse(self, connection, reader):
        while first_line := reader.readline():
            method, path, _ = first_line.decode().split()
            headers = {}
            while line := reader.readline().strip():
                name, _, value = line.decode("latin-1").partition(":")
                headers[name.lower()] = value.strip()
            request = Request(method, path, headers, reader.read(int(headers.get("content-length", 0))))
            trouble = None
            if self.carries_message(request):
                self.calls += 1
                if self.hanging:
                    reader.read()
                    return
                trouble = (503, b"<html>Service Unavailable</html>") if self.down else self.next_trouble()
            if self.delay:
                time.sleep(self.delay)
            answer = trouble if isinstance(trouble, tuple) else self.answer(request)
            if trouble == "lose":
                return
            connection.sendall(_reply(*answer))


def _reply(status, body=b"", headers=None):
    headers = dict(headers or {})
    if not isinstance(body, bytes):
        body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} -\r\n{lines}Content-Length: {len(body)}\r\n\r\n".encode() + body
