"""Who a recipient is and where to reach them, from whichever directory is configured."""

from collections.abc import Collection

from django.conf import settings

from recipients import built_in
from recipients.profiles import Lookup, Profile
from recipients.remote import lookups as remote


def is_remote() -> bool:
    """Whether `look_up` uses the network, and so belongs in a worker and outside any transaction."""
    return bool(settings.KEYCLOAK_URL)


def look_up(lookups: Collection[Lookup]) -> dict[Lookup, Profile]:
    return remote.look_up(lookups) if is_remote() else built_in.look_up(lookups)
