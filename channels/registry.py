"""Every kind of provider. A new one adds its folder and a line here."""

import functools
from collections.abc import Mapping

from django.utils.module_loading import import_string

from channels.contract import Provider

PROVIDERS = [
    "channels.inbox.provider.Inbox",
]


@functools.cache
def kinds() -> Mapping[str, type[Provider]]:
    return {provider.kind: provider for provider in map(import_string, PROVIDERS)}
