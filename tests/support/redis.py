"""A private Redis server. It saves nothing, so a restart empties it."""

import pytest

from tests.support.server import Server


class Redis(Server):
    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--appendonly", "no"]


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server
