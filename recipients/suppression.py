"""Addresses that are dead, and to which nothing is sent until an operator lifts the suppression."""

from collections.abc import Collection

from core.database import rows_among
from core.vocabulary import Channel
from recipients.models import Device, Suppression

CHANNELS = [channel for channel in Channel if channel not in (Channel.INBOX, Channel.PUSH)]

_REASONS = "SELECT channel, address, reason FROM wanted JOIN recipients_suppression ON address = wanted.value"


def suppressed(addresses: Collection[tuple[Channel, str]]) -> dict[tuple[Channel, str], str]:
    """Those of the normalised addresses that are suppressed, each with the reason."""
    rows = rows_among(_REASONS, {address for _, address in addresses})
    reasons = {(channel, address): reason for channel, address, reason in rows}
    return {key: reasons[key] for key in addresses if key in reasons} if reasons else {}


def suppress(channel: Channel, address: str, why: str) -> None:
    """The first reason stays. A dead device is removed instead, since its token never comes back."""
    if channel == Channel.PUSH:
        Device.objects.filter(address=address).delete()
    else:
        Suppression.objects.bulk_create(
            [Suppression(channel=channel, address=address, reason=why)], ignore_conflicts=True
        )
