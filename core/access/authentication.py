from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from core.access import keys, oidc
from core.access.callers import Caller


class BearerAuthentication(BaseAuthentication):
    """An API key or an OIDC access token."""

    def credential(self, request: Request) -> str:
        scheme, _, credential = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        return str(credential).strip() if scheme.lower() == "bearer" else ""

    def authenticate(self, request: Request) -> tuple[Caller, None] | None:
        credential = self.credential(request)
        if not credential:
            return None
        if not credential.startswith(keys.PREFIX):
            return oidc.verify(credential), None
        if caller := keys.caller_for(credential):
            return caller, None
        raise AuthenticationFailed("This API key is unknown or revoked.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
