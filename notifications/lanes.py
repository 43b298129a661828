"""A lane is a medium (a channel, or the kind of push) and a priority. Each is claimed apart from the others."""

from core.vocabulary import Priority

ROUTING = "routing"
CALLBACK = "callback"
DIGEST = "digest"

ALONE = "alone"
"""In place of a priority, for rows that are suspected of killing their worker."""


def lane(medium: str, priority: str) -> str:
    return f"{medium}:{priority}"


def of(medium: str, urgent: bool) -> list[str]:
    """A medium's urgent lane, or its other lanes in the order in which they are served."""
    return [
        lane(medium, name) for name in ([Priority.IMMEDIATE] if urgent else [ALONE, Priority.NORMAL, Priority.BULK])
    ]


def all_of(medium: str) -> list[str]:
    return [*of(medium, urgent=True), *of(medium, urgent=False)]


def medium_of(lane_name: str) -> str:
    return lane_name.partition(":")[0]


def is_alone(lane_name: str) -> bool:
    return lane_name.endswith(ALONE)
