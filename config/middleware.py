"""Takes API requests past the middleware that only pages need."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.handlers.base import BaseHandler
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation

Respond = Callable[[HttpRequest], HttpResponseBase]


class _ViewsAlone(BaseHandler):
    _view_middleware: Any = ()
    _template_response_middleware: Any = ()
    _exception_middleware: Any = ()

    def respond(self, request: HttpRequest) -> HttpResponseBase:
        # Refuses a host outside ALLOWED_HOSTS, as CommonMiddleware does for pages.
        request.get_host()
        response: HttpResponseBase = self._get_response(request)  # type: ignore[attr-defined]
        return response


def api_shortcut(respond_with_page: Respond) -> Respond:
    respond_with_data = _ViewsAlone().respond

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(settings.API_PATHS):
            return respond_with_data(request)
        try:
            return respond_with_page(request)
        finally:
            # The page's language would stay on the thread, and the next API error would be in it.
            translation.deactivate()

    return middleware
