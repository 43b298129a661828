"""Who a recipient is and where to reach them, from whichever directory is configured."""

from collections.abc import Collection

from recipients import built_in
from recipients.profiles import Lookup, Profile


def is_remote() -> bool:
    return False


def look_up(lookups: Collection[Lookup]) -> dict[Lookup, Profile]:
    return built_in.look_up(lookups)
