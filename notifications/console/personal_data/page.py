from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop
from unfold.widgets import UnfoldAdminTextInputWidget

from core.access import change_log
from core.errors import Refused, TryLater
from core.vocabulary import Channel
from notifications.console.personal_data import rights
from notifications.console.personal_data.identity import as_address, identify

PERMISSION = "console.handle_personal_data"
TITLE = _("Personal data")
SECTION_NAMES = {
    "directory_entry": _("directory entry"),
    "addresses": _("addresses"),
    "devices": _("devices"),
    "preferences": _("preferences"),
    "suppressions": _("suppressions"),
    "inbox": _("inbox"),
    "deliveries": _("deliveries"),
    "dead_letters": _("dead letters"),
    "captured_messages": _("captured messages"),
    "notification_groups": _("notification groups"),
    "trigger_groups": _("trigger groups"),
    "waiting_activities": _("waiting activities"),
    "staged_file_rows": _("staged file rows"),
}


def _line(label: Any, help_text: Any = "", **options: Any) -> forms.CharField:
    return forms.CharField(
        label=label, help_text=help_text, required=False, widget=UnfoldAdminTextInputWidget, **options
    )


class WhoseDataForm(forms.Form):
    recipient = _line(_("Recipient id"), _("As requests name them."), max_length=255)
    realm = _line(_("Realm"), max_length=64, initial=lambda: settings.DEFAULT_REALM)
    addresses = _line(
        _("Other addresses"),
        _("Those that the directory does not list, separated by commas. Write a phone with its + and country code."),
        max_length=2000,
    )

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        addresses = [address for address in given["addresses"].split(",") if address.strip()]
        try:
            self.who = identify(given["recipient"], given["realm"], addresses)
        except Refused as refusal:
            raise forms.ValidationError([fault.message for fault in refusal.faults]) from None
        except TryLater as outage:
            raise forms.ValidationError(str(outage)) from None


def personal_data_page(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm(PERMISSION):
        raise PermissionDenied
    form = WhoseDataForm(request.POST or None)
    context = {**admin.site.each_context(request), "title": TITLE, "form": form}
    if form.is_valid():
        if "erase" in request.POST and request.POST.get("sure"):
            count = sum(rights.erase(form.who, f"admin:{request.user.pk}").values())
            change_log.note(request, None, gettext_noop("A person's data"), f"Erased: {count}")
            messages.success(request, _("Items erased: %(count)s.") % {"count": count})
            return redirect(request.path)
        sections = rights.export(form.who)
        if "export" in request.POST:
            change_log.note(request, None, gettext_noop("A person's data"), gettext_noop("Exported"))
            headers = {"Content-Disposition": 'attachment; filename="personal-data.json"'}
            return HttpResponse(rights.as_json(sections), "application/json", headers=headers)
        found = {SECTION_NAMES.get(name, name): size for name, size in rights.sizes(sections).items()}
        shown = [each["delivery"] for each in sections["deliveries"]]
        unlisted = {as_address(each.address or "") for each in shown if each.channel != Channel.INBOX}
        context |= {
            "who": form.who,
            "addresses": sorted(form.who.addresses),
            "unlisted": sorted(filter(None, unlisted - form.who.addresses)),
            "found": found,
        }
    return TemplateResponse(request, "console/personal_data.html", context)
