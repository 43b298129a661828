"""Rules for every route, including those that are added later."""

import functools
import itertools
import os
import socket
from urllib.parse import urlsplit

import hypothesis
import pytest
import schemathesis
from django.contrib.auth.models import User
from django.test import Client
from hypothesis import strategies

from config.wsgi import application
from core.access import keys
from core.access.callers import Scope
from tests.support.api import ANA
from tests.support.issuer import client_for
from tests.support.receivers import new_webhook_secret
from tests.support.routes import OF_CITIZENS, routes

PUBLIC = {
    "/",
    "/healthz",
    "/readyz",
    "/api/v1/schema",
    "/api/v1/docs",
    "/admin/login/",
    "/admin/language",
    "/admin/oidc/start",
    "/admin/oidc/callback",
    # The credential of these is the provider's signature, and the token in the link.
    "/api/v1/providers/{name}/callback",
    "/unsubscribe/{token}",
}
EXAMPLES = int(os.environ.get("TEST_EXAMPLES", 4))


def api_calls():
    for name, path, view in routes():
        if name not in PUBLIC and not name.startswith("/admin/"):
            for method in view.view_class()._allowed_methods():
                yield method, path, view.view_class


def admin_pages():
    return [path for name, path, _view in routes() if name.startswith("/admin/") and name not in PUBLIC]


def answers_other_than(status, calls):
    answers = {(method, path): client.generic(method, path).status_code for client, method, path in calls}
    assert answers
    return {call: answer for call, answer in answers.items() if answer != status}


def test_every_route_listed_as_public_exists():
    assert {name for name, _path, _view in routes()} >= PUBLIC


@pytest.mark.parametrize("credential", ["", "made-up", f"{keys.PREFIX}made-up"])
def test_every_api_route_refuses_a_caller_without_a_valid_credential(db, credential):
    client = client_for(credential)
    # An operator's session is no credential for the API.
    client.force_login(User.objects.create_superuser("root"))

    assert answers_other_than(401, [(client, method, path) for method, path, _view in api_calls()]) == {}


def test_every_api_route_refuses_a_key_that_has_every_scope_but_its_own(db):
    @functools.cache
    def without(*scopes):
        implying = {Scope.ADMIN, Scope.SEND_URGENT} if Scope.SEND in scopes else {Scope.ADMIN}
        return client_for(keys.create("stranger", set(Scope) - {*scopes, *implying}))

    calls = [(without(*getattr(view, "scopes", ())), method, path) for method, path, view in api_calls()]

    assert answers_other_than(403, calls) == {}


def test_a_citizens_token_opens_no_route_for_services_and_no_key_opens_one_for_citizens(citizen):
    person, service = citizen("ana"), client_for(keys.create("root", [Scope.ADMIN]))
    calls = [(service if path.startswith(OF_CITIZENS) else person, method, path) for method, path, _view in api_calls()]

    assert answers_other_than(403, calls) == {}


def test_every_admin_page_sends_all_but_staff_to_sign_in(citizen):
    outsider = Client()
    outsider.force_login(User.objects.create_user("ivan"))
    clients = [Client(), outsider, citizen("ana"), client_for(keys.create("root", [Scope.ADMIN]))]

    for client, method, path in itertools.product(clients, ["GET", "POST"], admin_pages()):
        reply = client.generic(method, path)
        expected = "/admin/" if path == "/admin/logout/" else "/admin/login/"
        assert (reply.status_code, urlsplit(reply.get("Location", "")).path) == (302, expected), (method, path)


@schemathesis.serializer("message/rfc822")
def as_mail(_context, value):
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")


@pytest.fixture
def no_way_out(monkeypatch, issuer):
    """Generated URLs must lead nowhere, so a look-up or a connection fails unless it is for the test's issuer."""
    own, tried = urlsplit(issuer.url), []
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def refuse_unless(allowed, target):
        if not allowed:
            tried.append(target)
            raise OSError("The test allows no such connection.")

    def guarded_look_up(host, *args, **kwargs):
        refuse_unless(host == own.hostname, host)
        return look_up(host, *args, **kwargs)

    def guarded_connect(self, address):
        refuse_unless(address == (own.hostname, own.port), address)
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    yield
    assert tried == []


def test_no_request_generated_from_the_schema_gets_a_server_error(transactional_db, no_way_out, issuer, api):
    """No worker runs, so nothing is sent. Set TEST_EXAMPLES for a longer search."""
    key, token = keys.create("root", [Scope.ADMIN]), issuer.token("ana")
    api.template("news")
    # Generated names find nothing, which would leave all that follows the look-up untried.
    existing = {"name": "news", "channel": "email", "number": 1, "other": 1, "id": api.send("news"), "topic": "news"}
    api.provider("news", "webhook", {"secret": new_webhook_secret()})
    api.setting("news", 1)
    for path, body in {
        f"recipients/{existing['id']}": ANA,
        "types/news": {},
        "subscriptions/news": {},
        "notification-groups/news": {"address": ANA["email"]},
        "trigger-groups/news": {"triggers": [{"kind": "topic", "operator": "exists"}], "notification_group": "news"},
    }.items():
        api.ok("PUT", path, body)
    failures, statuses = {}, set()

    def call(case, of_existing):
        if of_existing:
            case.path_parameters = {name: existing.get(name, value) for name, value in case.path_parameters.items()}
            if isinstance(case.body, dict) and "template" in case.body:
                case.body["template"] = existing["name"]
                case.body |= {"recipients": [ANA]} if "recipients" in case.body else {}
        credential = token if case.path.startswith(OF_CITIZENS) else key
        reply = case.call(headers={"Authorization": f"Bearer {credential}", "X-Access-Token": credential})
        statuses.add(reply.status_code)
        if reply.status_code >= 500:
            failures[case.operation.label] = (case.path_parameters, case.query, case.headers, case.body)

    schema = schemathesis.openapi.from_wsgi("/api/v1/schema", application)
    # It would otherwise replace or remove the credential.
    schema.config.generation.update(with_security_parameters=False)
    operations = [each.ok() for each in schema.get_all_operations()]
    limits = hypothesis.settings(max_examples=EXAMPLES, suppress_health_check=list(hypothesis.HealthCheck))
    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        cases = strategies.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)
        limits(hypothesis.given(cases, strategies.booleans())(call))()

    assert failures == {}
    assert statuses >= {200, 400, 404}
    assert not statuses & {401}
