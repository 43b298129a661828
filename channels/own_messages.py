"""What Visnyk says for itself (test messages, operator alerts), sent at once and not through the ledger.

The wording is a Django template with the blocks `subject`, `text_body` and, if wanted, `html_body`. It must be one of
Visnyk's own files: django-templated-mail has no sandbox, and renders nothing through `extends`.
"""

import contextlib
import time
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.template import Context, Node
from django.utils.html import linebreaks
from templated_mail.mail import BaseEmailMessage

from channels import catalog
from channels.contract import Message, Outcome, Unavailable
from core.ids import new_id
from core.vocabulary import Channel, Priority
from templates_app.content import Content

LIFETIME = 3600


class _Wording(BaseEmailMessage):  # type: ignore[misc]
    def _process_node(self, node: Node, context: Context) -> None:
        # The library would HTML-escape the subject and the plain text too.
        context.autoescape = getattr(node, "name", "") == "html_body"
        super()._process_node(node, context)


def send_mail(address: str, template_name: str, context: Mapping[str, Any]) -> Outcome:
    """Send through the first email provider that is available."""
    outcome: Outcome = Unavailable("No email provider is set up.")
    for provider in catalog.serving(Channel.EMAIL):
        outcome = send_through(provider, address, template_name, context)
        if not isinstance(outcome, Unavailable):
            break
    return outcome


def send_through(provider: catalog.Configured, address: str, template_name: str, context: Mapping[str, Any]) -> Outcome:
    content = _render(template_name, context, provider.provider.channel)
    message = Message(
        new_id(), address, content, time.time() + LIFETIME, Priority.IMMEDIATE, realm=settings.DEFAULT_REALM
    )
    with contextlib.closing(provider.connect()) as connection:
        return connection.send_batch([message])[0]


def _render(template_name: str, context: Mapping[str, Any], channel: Channel) -> Content:
    wording = _Wording(context=dict(context), template_name=template_name)
    wording.render()
    if not (wording.subject and wording.body):
        raise ValueError(f"{template_name} must have the blocks subject and text_body at its top level.")
    subject = " ".join(wording.subject.split())
    if channel != Channel.EMAIL:
        return Content(subject, wording.body)
    return Content(subject, wording.html or linebreaks(wording.body, autoescape=True), text=wording.body)
