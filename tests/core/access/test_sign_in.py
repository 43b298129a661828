import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from core.access import sign_in
from tests.support.keycloak import PASSWORD


def test_without_keycloak_the_admin_takes_passwords_alone(client, admin_user):
    assert "Keycloak" not in client.get("/admin/login/").text
    assert client.get("/admin/oidc/start").status_code == 404
    assert client.post("/admin/login/?code=a&state=b", {"username": "admin", "password": "wrong"}).status_code == 200
    assert client.post("/admin/login/", {"username": "admin", "password": "password"}).url == "/admin/"


@pytest.mark.parametrize("query", ["code=used&state=old", "error=access_denied"])
def test_a_callback_of_no_sign_in_under_way_says_so_and_signs_nobody_out(admin_client, issuer, settings, query):
    settings.OIDC_ADMIN_ISSUER = issuer.url
    admin_client.get("/admin/oidc/start")

    page = admin_client.get(f"/admin/oidc/callback?{query}", follow=True)

    assert (page.status_code, page.request["PATH_INFO"]) == (200, "/admin/")
    assert "The sign-in failed" in page.text


@pytest.mark.parametrize("claims", [{"aud": "another"}, {"nonce": "another"}, {"nonce": None}], ids=str)
def test_an_id_token_for_another_client_or_sign_in_is_refused(issuer, settings, claims):
    settings.OIDC_ADMIN_ISSUER = issuer.url
    backend = sign_in.KeycloakBackend()
    assert backend.verify_token(issuer.token("olha", nonce="n"), nonce="n")["sub"] == "olha"

    with pytest.raises(sign_in.SignInRefused):
        backend.verify_token(issuer.token("olha", **{"nonce": "n", **claims}), nonce="n")


@pytest.mark.slow
def test_keycloak_roles_decide_what_a_browser_may_do_in_the_admin(keycloak, settings, live_server, page):
    realm = keycloak.create_realm("admin")
    settings.OIDC_ADMIN_ISSUER = realm.issuer
    settings.OIDC_RP_CLIENT_SECRET = realm.create_client("visnyk", redirectUris=[f"{live_server}/admin/oidc/callback"])
    olha = realm.create_user("olha", roles=["visnyk-operator"])
    User.objects.create_superuser("olha", email="olha@example.org")

    def start_again_with(*roles):
        mappings = f"/users/{olha}/role-mappings/realm"
        realm.call("DELETE", mappings, json=realm.call("GET", mappings).json())
        realm.grant(olha, roles)
        Session.objects.all().delete()
        page.goto(f"{live_server}/admin/")
        page.get_by_role("button", name="Sign in with Keycloak").click()

    page.goto(f"{live_server}/admin/access/apikey/")
    page.get_by_role("button", name="Sign in with Keycloak").click()
    page.fill("#username", "olha")
    page.fill("#password", PASSWORD)
    page.click("#kc-login")
    page.wait_for_url(f"{live_server}/admin/access/apikey/")

    account = User.objects.get(username=f"oidc:{olha}")
    assert [group.name for group in account.groups.all()] == ["operator"]
    assert not account.is_superuser, "the local account with her name and email is another account"
    assert Session.objects.get().expire_date <= timezone.now() + sign_in.SESSION_LIFETIME

    start_again_with("visnyk-viewer")
    page.wait_for_url(f"{live_server}/admin/")
    assert [group.name for group in account.groups.all()] == ["viewer"]
    assert page.goto(f"{live_server}/admin/access/apikey/").status == 403

    start_again_with()
    page.get_by_text("none of the Keycloak roles").wait_for()

    settings.OIDC_RP_CLIENT_SECRET = "mistyped"
    start_again_with("visnyk-viewer")
    page.get_by_text("Keycloak gave no token").wait_for()
