"""Visnyk's own middleware."""

import gc
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.handlers.base import BaseHandler
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import translation

Respond = Callable[[HttpRequest], HttpResponseBase]

COLLECT_AFTER_BYTES = 4 * 1024 * 1024


class _ViewsAlone(BaseHandler):
    _view_middleware: Any = ()
    _template_response_middleware: Any = ()
    _exception_middleware: Any = ()

    def respond(self, request: HttpRequest) -> HttpResponseBase:
        # Refuses a host outside ALLOWED_HOSTS, as CommonMiddleware does for pages.
        request.get_host()
        response: HttpResponseBase = self._get_response(request)  # type: ignore[attr-defined]
        return response


def free_finished_requests(respond: Respond) -> Respond:
    """A view, its request and its response hold each other, and the collector is paced by objects, not by bytes."""
    held = 0

    def middleware(request: HttpRequest) -> HttpResponseBase:
        nonlocal held
        if held > COLLECT_AFTER_BYTES:
            held = 0
            gc.collect()
        response = respond(request)
        # A body that a stranger only announces is never read, and must not cost a collection.
        if request._read_started:  # type: ignore[attr-defined]
            held += int(request.META.get("CONTENT_LENGTH") or 0)
        held += len(response.content) if isinstance(response, HttpResponse) else 0
        return response

    return middleware


def api_shortcut(respond_with_page: Respond) -> Respond:
    """Takes API requests past the middleware that only pages need."""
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
