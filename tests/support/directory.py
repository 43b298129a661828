"""Pointing Visnyk at a Keycloak directory: the real one, or a simulated one that can be slow, broken or huge."""

import asyncio
import sys
from pathlib import Path

import pytest

from tests.support.server import Server
from tests.support.user_settings import UserSettings

CLIENT = "notification-service-user-viewer"


class SimulatedDirectory(UserSettings):
    """Keycloak's look-up calls and the user-settings service, on one port.

    Every username exists unless it starts with `nobody`. Its subject is `id-<username>`, its role `citizen`,
    and its activated email `<username>@example.test`.
    """

    def __init__(self, delay: float = 0.0, port: int = 0):
        super().__init__(delay, port)
        self.keycloak_status = 200
        self.token = "first"
        self.hanging = ()
        """A request whose path or username contains one of these is never answered."""

    def channels_of(self, subject):
        email = {"channel": "email", "activated": True, "address": f"{subject.removeprefix('id-')}@example.test"}
        return super().channels_of(subject) or [email]

    def delay_for(self, path, query):
        return 3600 if any(part in path + query.get("username", "") for part in self.hanging) else self.delay

    def answer(self, path, query, headers):
        if "/realms/" not in path:
            return super().answer(path, query, headers)
        call = path.rpartition("/")[2].replace("realm", "roles")
        self.calls[call] += 1
        if self.keycloak_status != 200:
            return self.keycloak_status, {"error": "unknown_error"}
        if call == "token":
            return 200, {"access_token": self.token, "expires_in": 300, "token_type": "Bearer"}
        if headers.get("authorization") != f"Bearer {self.token}":
            return 401, {"error": "HTTP 401 Unauthorized"}
        if call == "roles":
            return 200, [{"name": "citizen"}]
        username = query.get("username", "nobody")
        return 200, [] if username.startswith("nobody") else [{"id": f"id-{username}", "username": username}]


class DirectoryProcess(Server):
    """A `SimulatedDirectory` in a process of its own. `env` points Visnyk at it."""

    def __init__(self, delay: float = 0.02):
        super().__init__()
        self.delay = delay
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            "KEYCLOAK_URL": self.url,
            "KEYCLOAK_REALMS": "citizen=citizens",
            "KEYCLOAK_CITIZEN_CLIENT_SECRET": "any",
            "USER_SETTINGS_URL": self.url,
        }
        self.process_options = {"env": {"PYTHONPATH": str(Path(__file__).parents[2])}}

    def command(self):
        return [sys.executable, "-m", "tests.support.directory", str(self.delay), str(self.port)]


@pytest.fixture
def use_keycloak(settings):
    """Call with Keycloak's URL, the client's secret, and each realm's name there: `citizen="my-citizens"`."""
    from recipients.remote.lookups import connected

    def use(url, secret, **realms):
        settings.KEYCLOAK_URL = url
        settings.KEYCLOAK_REALMS = {
            realm: {"name": name, "client_id": CLIENT, "client_secret": secret} for realm, name in realms.items()
        }
        settings.DIRECTORY_TIMEOUT = 60
        connected.cache_clear()

    yield use
    connected.cache_clear()


@pytest.fixture
def simulated_directory(settings, use_keycloak):
    with SimulatedDirectory() as directory:
        use_keycloak(f"{directory.url}/auth", "any", citizen="citizens", officer="officers")
        settings.USER_SETTINGS_URL = directory.url
        yield directory


if __name__ == "__main__":
    asyncio.run(SimulatedDirectory(float(sys.argv[1]), int(sys.argv[2])).serve())
