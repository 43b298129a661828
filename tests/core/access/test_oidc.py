import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from rest_framework.exceptions import AuthenticationFailed

from core.access import issuers, oidc
from core.vocabulary import Person
from tests.support.issuer import AUDIENCE, Issuer, client_for
from tests.support.keycloak import PASSWORD

pytestmark = pytest.mark.django_db


def ask(token):
    return client_for(token).get("/api/v1/inbox")


@pytest.mark.parametrize(
    "claims", [{}, {"aud": ["account", AUDIENCE]}, {"aud": None, "azp": AUDIENCE}, {"typ": None}], ids=str
)
def test_a_token_for_our_audience_or_from_our_client_is_accepted(issuer, claims):
    assert oidc.verify(issuer.token("ana", **claims)).person == Person("citizen", "ana")


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"aud": "account", "azp": "another"}, "OIDC_AUDIENCE"),
        ({"aud": f"{AUDIENCE}-test"}, "OIDC_AUDIENCE"),
        ({"aud": None}, "OIDC_AUDIENCE"),
        ({"iss": "another"}, "OIDC_ISSUERS"),
        ({"iss": ["another"]}, "OIDC_ISSUERS"),
        ({"exp": 1}, "expired"),
        ({"exp": None}, "exp"),
        ({"nbf": 2**33}, "not yet valid"),
        ({"sub": None}, "sub"),
        ({"typ": "ID"}, "not an access token"),
    ],
    ids=str,
)
def test_a_token_that_is_not_for_us_now_gets_401_with_the_cause(issuer, claims, cause):
    reply = ask(issuer.token("ana", **claims))

    assert reply.status_code == 401
    assert cause in reply.json()["detail"]


def test_a_token_that_the_issuer_did_not_sign_gets_401(issuer):
    claims = {"iss": issuer.url, "sub": "ana", "aud": AUDIENCE, "exp": time.time() + 600}
    header = {"kid": issuer.key_id}
    head, _, signature = issuer.token("bohdan").split(".")
    forged = [
        jwt.encode(claims, None, "none", header),
        jwt.encode(claims, "x" * 32, "HS256", header),
        f"{head}.{issuer.token('ana').split('.')[1]}.{signature}",
        jwt.encode(claims, None, "none", header | {"crit": ["\ud800"]}),
        "not a token",
        "ÿ.ÿ.ÿ",
    ]

    assert [ask(token).status_code for token in forged] == [401] * len(forged)


def test_a_hundred_requests_at_once_fetch_the_keys_once(issuer):
    with ThreadPoolExecutor(8) as threads:
        callers = set(threads.map(oidc.verify, [issuer.token("ana")] * 100))

    assert (len(callers), issuer.key_fetches) == (1, 1)


def test_a_new_key_works_at_once_and_unknown_keys_do_not_flood_the_issuer(issuer, monkeypatch):
    monkeypatch.setattr(issuers, "REFETCH_PAUSE_SECONDS", 600)
    assert ask(issuer.token("ana")).status_code == 200
    issuer.rotate()
    assert ask(issuer.token("ana")).status_code == 200

    for number in range(20):
        assert ask(jwt.encode({"iss": issuer.url}, None, "none", {"kid": str(number)})).status_code == 401
    assert issuer.key_fetches == 2


def test_a_withdrawn_key_stops_working(issuer, monkeypatch):
    monkeypatch.setattr(issuers, "KEYS_FRESH_SECONDS", 0)
    token = issuer.token("ana")
    assert ask(token).status_code == 200

    issuer.keys.clear()
    issuer.rotate()

    assert ask(token).status_code == 401


def test_an_issuers_outage_is_503_until_its_keys_are_known_and_harmless_after(issuer, monkeypatch):
    monkeypatch.setattr(issuers, "KEYS_FRESH_SECONDS", 0)
    monkeypatch.setattr(issuers, "REFETCH_PAUSE_SECONDS", 0)
    statuses = []

    for issuer.down in (True, False, True):
        statuses.append(ask(issuer.token("ana")).status_code)

    assert statuses == [503, 200, 200]


def test_each_issuer_speaks_only_for_its_own_realm(issuer, settings):
    with Issuer() as staff:
        settings.OIDC_ISSUERS = {issuer.url: "citizen", staff.url: "officer"}

        assert oidc.verify(staff.token("ana")).person == Person("officer", "ana")
        assert ask(staff.token("ana", iss=issuer.url)).status_code == 401


def test_another_claim_can_be_the_subject_and_a_token_without_it_has_no_inbox(issuer, settings):
    settings.OIDC_SUBJECT_CLAIM = "preferred_username"

    assert oidc.verify(issuer.token("17", preferred_username="ana")).person == Person("citizen", "ana")
    assert ask(issuer.token("17")).status_code == 403


def test_keys_can_come_from_an_address_that_only_visnyk_reaches(issuer, settings):
    public = "https://id.invalid/realms/behind-a-proxy"
    settings.OIDC_ISSUERS = {public: "citizen"}
    settings.OIDC_INTERNAL_ORIGIN = issuer.url.partition("/realms")[0]

    assert ask(issuer.token("ana", iss=public)).status_code == 200


@pytest.mark.parametrize(
    ("claims", "scopes"),
    [
        ({}, set()),
        ({"realm_access": {"roles": ["clerk"]}}, {"send"}),
        ({"realm_access": {"roles": ["chief"]}}, set()),
        ({"azp": "deployer", "clientHost": "127.0.0.1"}, {"templates"}),
        ({"client_id": "deployer", "sub": "deployer"}, {"templates"}),
        ({"azp": "deployer", "client_id": "deployer"}, set()),
    ],
    ids=["nothing", "a role", "another realm's role", "Keycloak's client", "RFC 9068 client", "a person using it"],
)
def test_a_token_has_only_the_scopes_that_are_mapped_to_it(issuer, settings, claims, scopes):
    settings.OIDC_SCOPES = {
        ("citizen", "role:clerk"): ["send"],
        ("citizen", "client:deployer"): ["templates"],
        ("officer", "role:chief"): ["admin"],
    }

    assert oidc.verify(issuer.token("ana", **claims)).scopes == scopes


@pytest.mark.slow
def test_real_keycloak_tokens_are_told_apart_and_survive_a_key_rotation(keycloak, settings):
    realm = keycloak.create_realm("citizen-portal")
    ana = realm.create_user("ana", roles=["clerk"])
    realm.create_client("deployer")
    realm.create_client("stranger")
    settings.OIDC_ISSUERS = {realm.issuer: "citizen"}
    settings.OIDC_AUDIENCE = ["portal", "deployer"]
    settings.OIDC_SCOPES = {("citizen", "role:clerk"): ["send"], ("citizen", "client:deployer"): ["templates"]}
    sign_in = {"grant_type": "password", "username": "ana", "password": PASSWORD, "scope": "openid"}
    before = realm.tokens(client_id="portal", **sign_in)
    through_deployer = realm.tokens(client_id="deployer", client_secret=PASSWORD, **sign_in)

    assert oidc.verify(before["access_token"]).person == Person("citizen", ana)
    assert oidc.verify(through_deployer["access_token"]).scopes == {"send"}
    assert oidc.verify(realm.service_token("deployer")).scopes == {"templates"}
    for token in (before["id_token"], realm.service_token("stranger")):
        with pytest.raises(AuthenticationFailed):
            oidc.verify(token)

    new_key = {"providerId": "rsa-generated", "providerType": "org.keycloak.keys.KeyProvider"}
    realm.call("POST", "/components", json={**new_key, "name": "newer", "config": {"priority": ["200"]}})
    after = realm.token("ana")

    assert jwt.get_unverified_header(after) != jwt.get_unverified_header(before["access_token"])
    assert ask(after).status_code == ask(before["access_token"]).status_code == 200
