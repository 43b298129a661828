"""Sending what is in the editor, saved or not, to one address."""

from typing import Any

from django.dispatch import Signal
from django.utils.translation import gettext as _

from core.errors import Refused
from templates_app.admin import live_preview
from templates_app.admin.forms import PreviewForm

send_requested = Signal()
"""Sent with `channel`, `address` and `content`. The app that has the providers sends it, or raises Refused."""


def send(form: PreviewForm, sample: str, address: str) -> dict[str, Any]:
    if not form.is_valid():
        return {"sent": False, "message": _("Correct the template first.")}
    try:
        content = live_preview.render(form.version, sample)
        send_requested.send(PreviewForm, channel=form.version.channel, address=address, content=content)
    except Refused as refusal:
        return {"sent": False, "message": _("The test message was not sent. %(why)s") % {"why": refusal}}
    return {"sent": True, "message": _("The provider took the test message.")}
