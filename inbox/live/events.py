"""What a stream says, in the format of server-sent events."""

from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from core.vocabulary import Person
from inbox import store
from inbox.api import InboxMessageSerializer
from inbox.live.changes import Position, between

HEARTBEAT = b":\n\n"
MOST_MESSAGES = 200
# Marks decide what is new. The time only keeps the search short, so it allows for slow commits and wrong clocks.
_LOOK_BACK = timedelta(hours=1)


def news(person: Person, before: Position, after: Position) -> bytes:
    """The messages that arrived between the positions, oldest first, and then the unread count."""
    since = datetime.fromtimestamp(before.seconds, UTC) - _LOOK_BACK
    arrived = store.listed(person).filter(between(before, after), created_at__gte=since)
    messages = [] if before == after else list(arrived[: MOST_MESSAGES + 1])
    if len(messages) > MOST_MESSAGES:
        told = [_event("reload", {})]
    else:
        told = [_event("message", each) for each in InboxMessageSerializer(messages[::-1], many=True).data]
    # The id comes last, so that a client that is cut off halfway is sent all of this again.
    return b"".join([*told, f"id: {after}\n".encode(), _event("unread", {"count": store.unread_count(person)})])


def _event(name: str, data: Any) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), msgspec.json.encode(data))
