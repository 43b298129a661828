"""The template editor's test send. It goes straight to a provider, so that the editor can show its answer."""

import contextlib
import time
from typing import Any

from django.conf import settings
from django.dispatch import receiver
from django.utils.translation import gettext as _

from channels import catalog, own_messages
from channels.contract import Message, Sent, Unavailable
from core.errors import Refused
from core.ids import new_id
from core.vocabulary import Channel, Priority
from recipients.addresses import normalise
from templates_app.admin.trial import send_requested
from templates_app.content import Content


@receiver(send_requested)
def send_draft(channel: Channel, address: str, content: Content, **_signal: Any) -> None:
    if not catalog.is_on(channel) or catalog.is_paused(channel):
        raise Refused.because("", _("Its channel is switched off or paused."))
    try:
        address = _recipient_id(address) if channel is Channel.INBOX else normalise(channel, address)
    except ValueError as error:
        raise Refused.because("", str(error)) from None
    expires_at = time.time() + own_messages.LIFETIME
    message = Message(new_id(), address, content, expires_at, Priority.IMMEDIATE, realm=settings.DEFAULT_REALM)
    why_not = _("Its channel has no provider.")
    for provider in catalog.providers()[catalog.medium_of(channel, address)]:
        with contextlib.closing(provider.connect()) as connection:
            [outcome] = connection.send_batch([message])
        if isinstance(outcome, Sent):
            return
        why_not = outcome.detail
        if not isinstance(outcome, Unavailable):
            break
    raise Refused.because("", why_not)


def _recipient_id(text: str) -> str:
    if not (0 < len(text.strip()) <= 255 and text.isprintable()):
        raise ValueError(_("An inbox is named by its recipient's id."))
    return text.strip()
