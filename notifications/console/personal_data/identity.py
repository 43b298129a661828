"""Working out whose data it is from an id or addresses."""

import contextlib
from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q
from django.utils.translation import gettext as _

from core.errors import Refused, TryLater
from core.personal_data import Identity
from core.vocabulary import Channel, Person
from inbox import store
from notifications.models import HAS_SHORT_ADDRESS, Delivery
from recipients import directory
from recipients.addresses import normalise
from recipients.profiles import Lookup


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
    person, known = Person(realm, subject), given | listed
    return Identity(person, frozenset({id_, subject, *_usernames(person, known)}), known, directory.is_remote())


def as_address(text: str) -> str | None:
    """Ten digits are taken for a taxpayer number, so a phone needs its plus."""
    for channel in (Channel.EMAIL, Channel.DIIA, Channel.SMS):
        with contextlib.suppress(ValueError):
            return normalise(channel, text)
    return None


def _usernames(person: Person, addresses: frozenset[str]) -> set[str]:
    """Whatever requests have called them, such as a username in capitals or an earlier one. Subjects have no index."""
    reached = (Q(id__in=store.owned_by(person).values("id")), HAS_SHORT_ADDRESS & Q(address__in=addresses))
    named = Delivery.objects.filter(**person._asdict()).exclude(recipient="").values_list("recipient", flat=True)
    return {name for way in reached for name in named.filter(way).distinct()}


def _known_address(text: str) -> str:
    if address := as_address(text):
        return address
    raise Refused.because("addresses", _("Each must be an email address, a phone number or a taxpayer number."))
