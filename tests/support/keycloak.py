"""A private Keycloak server, and a realm of its own for each test that asks."""

import os
import shutil
import subprocess
import uuid

import pytest
import requests

from tests.support import maven
from tests.support.server import Server

DISTRIBUTION = "org.keycloak:keycloak-quarkus-dist:26.4.7:tar.gz"
ADMIN = "admin"
PASSWORD = "only-for-tests"
TIMEOUT = 120


class KeycloakAdmin:
    """The admin API of a running server."""

    def __init__(self, url: str):
        self.url = url

    def call(self, method: str, path: str, **options) -> requests.Response:
        """`path` follows `/admin/realms`."""
        # The master realm's tokens last a minute, so none is kept.
        token = Realm(self, "master").token(ADMIN, client="admin-cli")
        headers = {"Authorization": f"Bearer {token}"}
        reply = requests.request(method, f"{self.url}/admin/realms{path}", headers=headers, timeout=TIMEOUT, **options)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply

    def create_realm(self, suffix: str = "realm", **representation) -> "Realm":
        """A realm named `<unique>-<suffix>`, with a public client `portal`, whose users may have any attribute."""
        realm = Realm(self, f"t{uuid.uuid4().hex[:10]}-{suffix}")
        cheap_hashes = "hashAlgorithm(pbkdf2-sha256) and hashIterations(1)"
        defaults = {"realm": realm.name, "enabled": True, "passwordPolicy": cheap_hashes, "accessTokenLifespan": 3600}
        self.call("POST", "", json=defaults | representation)
        profile = realm.call("GET", "/users/profile").json()
        realm.call("PUT", "/users/profile", json=profile | {"unmanagedAttributePolicy": "ENABLED"})
        realm.create_client("portal", publicClient=True, serviceAccountsEnabled=False)
        return realm


class Realm:
    def __init__(self, admin: KeycloakAdmin, name: str):
        self.admin = admin
        self.name = name
        self.issuer = f"{admin.url}/realms/{name}"

    def call(self, method: str, path: str, **options) -> requests.Response:
        return self.admin.call(method, f"/{self.name}{path}", **options)

    def create_client(self, client_id: str, roles=(), management_roles=(), **representation) -> str:
        """Returns its secret. Its service account gets the realm `roles` and `management_roles` (`view-users`)."""
        client = {
            "clientId": client_id,
            "secret": PASSWORD,
            "serviceAccountsEnabled": True,
            "directAccessGrantsEnabled": True,
        }
        created = self._create("/clients", client | representation)
        if roles or management_roles:
            account = self.call("GET", f"/clients/{created}/service-account-user").json()["id"]
            self.grant(account, roles)
            [management] = self.call("GET", "/clients", params={"clientId": "realm-management"}).json()
            granted = [
                self.call("GET", f"/clients/{management['id']}/roles/{name}").json() for name in management_roles
            ]
            self.call("POST", f"/users/{account}/role-mappings/clients/{management['id']}", json=granted)
        return PASSWORD

    def create_user(self, username: str, attributes=None, roles=(), **representation) -> str:
        """Returns the user's id, which is the `sub` of their tokens. Their password is `PASSWORD`."""
        user = {
            "username": username,
            "enabled": True,
            "email": f"{username}@example.org",
            "emailVerified": True,
            "firstName": "Test",
            "lastName": "User",
            "attributes": attributes or {},
            "credentials": [{"type": "password", "value": PASSWORD}],
        }
        user_id = self._create("/users", user | representation)
        self.grant(user_id, roles)
        return user_id

    def grant(self, user_id: str, roles) -> None:
        """Gives realm roles, creating those that are missing."""
        if not roles:
            return
        for name in set(roles) - {role["name"] for role in self.call("GET", "/roles").json()}:
            self.call("POST", "/roles", json={"name": name})
        granted = [role for role in self.call("GET", "/roles").json() if role["name"] in roles]
        self.call("POST", f"/users/{user_id}/role-mappings/realm", json=granted)

    def tokens(self, **form) -> dict:
        reply = requests.post(f"{self.issuer}/protocol/openid-connect/token", data=form, timeout=TIMEOUT)
        assert reply.ok, reply.text
        return reply.json()

    def token(self, username: str, client: str = "portal") -> str:
        """A user's access token, through a public client."""
        return self.tokens(grant_type="password", client_id=client, username=username, password=PASSWORD)[
            "access_token"
        ]

    def service_token(self, client: str) -> str:
        return self.tokens(grant_type="client_credentials", client_id=client, client_secret=PASSWORD)["access_token"]

    def _create(self, path, representation):
        return self.call("POST", path, json=representation).headers["Location"].rpartition("/")[2]


class Keycloak(Server, KeycloakAdmin):
    """`relative_path="/auth"` gives the URLs that Keycloak had before version 17."""

    start_timeout = 400

    def __init__(self, relative_path: str = ""):
        Server.__init__(self)
        KeycloakAdmin.__init__(self, f"http://127.0.0.1:{self.port}{relative_path}")
        self.relative_path = relative_path
        self.process_options = {
            "env": {
                **os.environ,
                "JAVA_OPTS": " ".join(["-Xmx768m", "-Djava.net.preferIPv4Stack=true", *maven.QUICK_JVM]),
                "KC_BOOTSTRAP_ADMIN_USERNAME": ADMIN,
                "KC_BOOTSTRAP_ADMIN_PASSWORD": PASSWORD,
            }
        }

    def prepare(self):
        built = maven.cached(f"built {DISTRIBUTION} {self.relative_path}", self._build)
        shutil.copytree(built, self.folder, dirs_exist_ok=True)

    def _build(self, folder):
        """Keycloak compiles itself for its options, which takes longer than starting and so is cached."""
        subprocess.run(["tar", "-xf", maven.artifact(DISTRIBUTION), "--strip-components=1", "-C", folder], check=True)
        self.run_to_end(
            folder / "bin/kc.sh", "build", "--db=dev-file", f"--http-relative-path={self.relative_path or '/'}"
        )

    def command(self):
        options = ["--optimized", "--cache=local", "--hostname-strict=false", "--http-enabled=true"]
        return [str(self.folder / "bin/kc.sh"), "start", *options, "--http-host=127.0.0.1", f"--http-port={self.port}"]

    def is_ready(self):
        return super().is_ready() and requests.get(f"{self.url}/realms/master", timeout=TIMEOUT).ok


@pytest.fixture(scope="session")
def keycloak():
    """A server that tests share. A test that stops one starts a `Keycloak` of its own."""
    if shared := os.environ.get("TEST_KEYCLOAK"):
        yield KeycloakAdmin(shared)
    else:
        with Keycloak() as server:
            yield server
