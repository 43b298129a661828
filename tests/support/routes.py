"""Every route of the URL conf, for what must hold for those that are added later too."""

import itertools
import re
from uuid import UUID

from django.urls import Resolver404, URLResolver, get_resolver, resolve
from django.utils.regex_helper import normalize

OF_CITIZENS = ("/api/v1/inbox", "/api/v1/me/", "/api/notifications/inbox")
PARAMETERS = ["1", str(UUID(int=1)), "a" * 64, "auth"]


def _walk(patterns, prefix=""):
    for each in patterns:
        regex = prefix + each.pattern.regex.pattern.removeprefix("^")
        yield from _walk(each.url_patterns, regex) if isinstance(each, URLResolver) else [(regex, each.callback)]


def routes():
    """Each route's name, a path that it matches, and the view that answers there."""
    for regex, _view in _walk(get_resolver().url_patterns):
        [(shape, names)] = normalize(regex)
        for values in itertools.product(PARAMETERS, repeat=len(names)):
            if re.match(regex, path := shape % dict(zip(names, values, strict=True))):
                yield "/" + shape % {name: f"{{{name}}}" for name in names}, f"/{path}", resolve(f"/{path}").func
                break
        else:
            raise Resolver404(f"No value in PARAMETERS fits {regex}")
