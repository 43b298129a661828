"""Whose data it is: everything by which one person is known here."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from django.conf import settings
from django.utils.translation import gettext as _

from core.errors import Refused, TryLater
from core.vocabulary import Channel, Person
from notifications.models import Delivery
from recipients import directory
from recipients.addresses import normalise
from recipients.profiles import Lookup


class Identity(NamedTuple):
    person: Person
    ids: frozenset[str]
    """As requests may name them: with Keycloak, the username beside the subject."""
    addresses: frozenset[str]


def identify(id_: str, realm: str = "", addresses: Sequence[str] = ()) -> Identity:
    """Adds the directory's addresses to those given."""
    given = frozenset(map(_known_address, addresses))
    if not id_:
        if not given:
            raise Refused.because("id", _("Give the person's id, an address, or both."))
        return Identity(Person("address", min(given)), frozenset(), given)
    realm = realm.lower() or settings.DEFAULT_REALM
    lookup = Lookup(realm, id_)
    profile = directory.look_up([lookup])[lookup]
    if profile.outage:
        raise TryLater(profile.outage)
    # An account may be gone from Keycloak by now, and then only the ledger remembers its subject.
    remembered = Delivery.objects.filter(recipient__gt="", recipient=id_, realm=realm, subject__gt="")
    subject = profile.subject or max(remembered.values_list("subject", flat=True).distinct(), default=id_)
    listed = {address for each in (profile.addresses or {}).values() for address in each}
    return Identity(Person(realm, subject), frozenset({id_, subject}), given | listed)


def as_address(text: str) -> str | None:
    """Ten digits are taken for a taxpayer number, so a phone needs its plus."""
    for channel in (Channel.EMAIL, Channel.DIIA, Channel.SMS):
        with contextlib.suppress(ValueError):
            return normalise(channel, text)
    return None


def _known_address(text: str) -> str:
    if address := as_address(text):
        return address
    raise Refused.because("addresses", _("Each must be an email address, a phone number or a taxpayer number."))
