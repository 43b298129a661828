import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured


@pytest.fixture
def realms_from(monkeypatch):
    def read(**variables):
        for name, value in {"KEYCLOAK_URL": "https://keycloak.example.test/auth/", **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path("config/settings/directory.py")["KEYCLOAK_REALMS"]

    return read


def test_each_realm_has_its_keycloak_name_and_its_own_secret(realms_from):
    realms = realms_from(
        KEYCLOAK_REALMS="CITIZEN=ns-citizen-portal, officer=ns-officer-portal",
        KEYCLOAK_CITIZEN_CLIENT_SECRET="one",
        KEYCLOAK_OFFICER_CLIENT_SECRET="two",
    )

    assert {realm: (each["name"], each["client_secret"]) for realm, each in realms.items()} == {
        "citizen": ("ns-citizen-portal", "one"),
        "officer": ("ns-officer-portal", "two"),
    }


@pytest.mark.parametrize(
    ("realms", "missing"), [("", "KEYCLOAK_REALMS"), ("citizen=a", "KEYCLOAK_CITIZEN_CLIENT_SECRET")]
)
def test_half_configured_directory_stops_the_start_and_names_the_variable(realms_from, realms, missing):
    with pytest.raises(ImproperlyConfigured, match=missing):
        realms_from(KEYCLOAK_REALMS=realms)
