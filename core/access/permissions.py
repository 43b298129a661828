from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from core.access.callers import Caller, Scope


class HasScope(BasePermission):
    """The caller needs one of the view's `scopes`. A view that names none is for `admin` alone."""

    def has_permission(self, request: Request, view: object) -> bool:
        caller: object = request.user
        scopes = getattr(view, "scopes", [Scope.ADMIN])
        if isinstance(caller, Caller) and any(map(caller.may, scopes)):
            return True
        self.message = f"This needs the scope {' or '.join(scopes)}."
        return False


class IsPerson(BasePermission):
    message = "This needs a person's own OIDC token."

    def has_permission(self, request: Request, view: object) -> bool:
        caller: object = request.user
        return isinstance(caller, Caller) and caller.person is not None
