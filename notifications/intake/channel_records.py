"""A record of a channel's own topic, as documented and as shipped. Its producer has already chosen the channel."""

from typing import Annotated, Any

import msgspec

from core import json_input
from core.errors import Refused
from core.kafka.consuming import Received
from core.vocabulary import Channel
from notifications.intake import shapes, topics
from notifications.intake.checking import Faults, Name
from notifications.intake.user_records import Pair, as_data, searchable, submission_for
from notifications.submissions import Addressee, AddressRule, Submission
from recipients import directory
from templates_app import catalog

RECIPIENT_ID = "recipientId"
"""The context key for a username that comes without its realm, and so cannot be looked up."""

Filled = Annotated[str, msgspec.Meta(min_length=1)]


class Text(msgspec.Struct):
    message: Filled
    subject: str | None = None


class EmailRecipient(msgspec.Struct):
    email: Filled
    id: Name | None = None


class EmailRecord(msgspec.Struct):
    notification: Text
    recipient: EmailRecipient
    context: dict[str, Any] | None = None


class InboxRecipient(msgspec.Struct):
    id: Name | None = None


class InboxRecord(msgspec.Struct, rename="camel"):
    notification: Text
    recipient: InboxRecipient | None = None
    recipient_name: Name | None = None
    recipient_realm: Name | None = None
    context: dict[str, Any] | None = None


class DiiaTemplateName(msgspec.Struct, rename="camel"):
    template_name: Name


class DiiaRecipient(msgspec.Struct):
    rnokpp: Filled
    id: Name | None = None
    parameters: dict[str, Any] | list[Pair] | None = None


class DiiaRecord(msgspec.Struct, rename="camel"):
    recipient: DiiaRecipient
    notification: DiiaTemplateName | None = None
    diia_notification_dto: DiiaTemplateName | None = None
    context: dict[str, Any] | None = None


def translate(record: Received) -> Submission:
    """Raises Refused."""
    topic = topics.source_of(record.topic)
    channel = Channel(topics.CHANNEL_OF[topic])
    document = json_input.parse(record.value or b"null")
    template, addressee, given_context = _READERS[channel](document)
    context = searchable(given_context)
    if channel != Channel.INBOX and addressee.id and directory.is_remote():
        context[RECIPIENT_ID], addressee.id = addressee.id, ""
    submission = submission_for(record, 0, template or topic, addressee, context)
    submission.channels, submission.override_preferences = [channel], True
    if not template:
        submission.family = catalog.pinned((catalog.literal(channel).id,))
    return submission


def _email(document: Any) -> tuple[str, Addressee, dict[str, Any] | None]:
    record = shapes.convert(document, EmailRecord)
    data = msgspec.structs.asdict(record.notification)
    return "", _at_address(record.recipient.id, Channel.EMAIL, "email", record.recipient.email, data), record.context


def _inbox(document: Any) -> tuple[str, Addressee, dict[str, Any] | None]:
    record = shapes.convert(document, InboxRecord)
    if not (id_ := record.recipient_name or (record.recipient.id if record.recipient else None)):
        raise Refused.because("recipient.id", "Give this or recipientName.")
    data = msgspec.structs.asdict(record.notification)
    return "", Addressee(id_, (record.recipient_realm or "").lower(), data=data), record.context


def _diia(document: Any) -> tuple[str, Addressee, dict[str, Any] | None]:
    record = shapes.convert(document, DiiaRecord)
    if (named := record.diia_notification_dto or record.notification) is None:
        raise Refused.because("notification", "Give this or diiaNotificationDto.")
    family = catalog.family(named.template_name)
    if family is None or Channel.DIIA not in family.channels:
        raise Refused.because("templateName", f"There is no Diia template {named.template_name[:100]!r}.")
    recipient = record.recipient
    addressee = _at_address(recipient.id, Channel.DIIA, "rnokpp", recipient.rnokpp, as_data(recipient.parameters))
    return named.template_name, addressee, record.context


def _at_address(id_: str | None, channel: Channel, field: str, given: str, data: dict[str, Any]) -> Addressee:
    faults = Faults()
    address = faults.address(f"recipient.{field}", channel, given)
    if faults:
        raise Refused(faults)
    return Addressee(id_ or "", addresses={channel: [address]}, address_rule=AddressRule.GIVEN_ONLY, data=data)


_READERS = {Channel.EMAIL: _email, Channel.INBOX: _inbox, Channel.DIIA: _diia}
