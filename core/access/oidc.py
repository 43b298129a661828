from rest_framework.exceptions import AuthenticationFailed

from core.access.callers import Caller


def verify(token: str) -> Caller:
    raise AuthenticationFailed("This is not an API key, and no token issuer is configured.")
