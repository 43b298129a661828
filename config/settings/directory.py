"""Where recipients are looked up: in Visnyk's own tables, or in Keycloak once KEYCLOAK_URL is set."""

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import env

PHONE_REGION = env.str("VISNYK_PHONE_REGION", "UA").upper()

KEYCLOAK_URL = env.str("KEYCLOAK_URL").rstrip("/")
KEYCLOAK_RNOKPP_ATTRIBUTE = env.str("KEYCLOAK_RNOKPP_ATTRIBUTE", "drfo")
USER_SETTINGS_URL = env.str("USER_SETTINGS_URL").rstrip("/")
DIRECTORY_CONNECTIONS = env.int("VISNYK_DIRECTORY_CONNECTIONS", default=32)
DIRECTORY_TIMEOUT = env.float("VISNYK_DIRECTORY_TIMEOUT", default=3.0)


def _keycloak_realm(pair: str) -> tuple[str, dict[str, str]]:
    realm, _, name = (part.strip() for part in pair.partition("="))
    if not realm or not name:
        raise ImproperlyConfigured("KEYCLOAK_URL needs KEYCLOAK_REALMS, such as citizen=my-citizens,officer=my-staff.")
    secret_variable = f"KEYCLOAK_{realm.upper().replace('-', '_')}_CLIENT_SECRET"
    if not env.str(secret_variable):
        raise ImproperlyConfigured(f"KEYCLOAK_REALMS names the realm {realm}, so {secret_variable} must be set.")
    client_id = env.str("KEYCLOAK_CLIENT_ID", "notification-service-user-viewer")
    return realm.lower(), {"name": name, "client_id": client_id, "client_secret": env.str(secret_variable)}


KEYCLOAK_REALMS = dict(map(_keycloak_realm, env.str("KEYCLOAK_REALMS").split(","))) if KEYCLOAK_URL else {}
