"""A stand-in for the registry's user-settings service: `GET /api/settings/{id}`, with a token in X-Access-Token."""

import asyncio
import json
import threading
import uuid
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

import pytest


class DelayedJsonServer:
    """Answers each request after `delay` seconds. One thread serves every connection, so it costs little CPU."""

    def __init__(self, delay: float = 0.0, port: int = 0):
        self.delay = delay
        self.port = port
        self.calls = Counter()
        self.waiting = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def answer(self, path: str, query: dict, headers: dict) -> tuple[int, object]:
        raise NotImplementedError

    def delay_for(self, path: str, query: dict) -> float:
        return self.delay

    async def serve(self, listening=lambda: None):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._converse, "127.0.0.1", self.port, backlog=512)
        self.port = server.sockets[0].getsockname()[1]
        listening()
        await self._closing.wait()
        server.close()

    async def _converse(self, reader, writer):
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                await reader.readexactly(int(headers.get("content-length", 0)))
                target = urlsplit(first.split()[1])
                query = dict(parse_qsl(target.query))
                self.waiting += 1
                await asyncio.sleep(self.delay_for(target.path, query))
                self.waiting -= 1
                status, document = self.answer(target.path, query, headers)
                body = json.dumps(document).encode()
                head = f"HTTP/1.1 {status} \r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write(head.encode() + body)
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            writer.close()

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self.serve(listening.set)], daemon=True)
        self._thread.start()
        assert listening.wait(60)
        return self

    def __exit__(self, *_):
        self.close()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(60)


class UserSettings(DelayedJsonServer):
    """Set `status` to make every call fail, or put a status in `failing` for one subject."""

    def __init__(self, delay: float = 0.0, port: int = 0):
        super().__init__(delay, port)
        self.status = 200
        self.failing = {}
        self.last_token = None
        self._channels = {}

    def activate(self, subject: str, channel: str, address: str) -> None:
        self._channels.setdefault(subject, {})[channel] = {"channel": channel, "activated": True, "address": address}

    def deactivate(self, subject: str, channel: str) -> None:
        setting = self._channels.setdefault(subject, {}).setdefault(channel, {"channel": channel})
        setting.update(activated=False, deactivationReason="USER_DEACTIVATED")

    def channels_of(self, subject: str) -> list[dict]:
        return list(self._channels.get(subject, {}).values())

    def answer(self, path, query, headers):
        folder, _, subject = path.rpartition("/")
        if folder != "/api/settings":
            return 404, {"code": "NOT_FOUND"}
        self.calls["settings"] += 1
        self.last_token = headers.get("x-access-token")
        status = self.failing.get(subject, self.status) if self.last_token else 401
        if status != 200:
            return status, {"code": "RUNTIME_ERROR"}
        return 200, {"settingsId": str(uuid.uuid5(uuid.NAMESPACE_URL, subject)), "channels": self.channels_of(subject)}


@pytest.fixture
def user_settings(settings):
    with UserSettings() as service:
        settings.USER_SETTINGS_URL = service.url
        yield service
