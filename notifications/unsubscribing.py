"""One-click unsubscribe (RFC 8058), and the page behind the same link."""

import hmac
from collections.abc import Sequence

from django.conf import settings
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.decorators import method_decorator
from django.views import View
from django.views.decorators.csrf import csrf_exempt

from core.secrets import keyed_hash
from core.vocabulary import Channel, Person
from notifications import ledger, types
from notifications.entries import Entry
from recipients import choices
from recipients.policy import opt_out, policies


def urls_for(entries: Sequence[Entry]) -> dict[str, str]:
    if not settings.PUBLIC_URL:
        return {}
    optional = {kind.name for kind in types.optional()}
    return {
        entry.id: f"{settings.PUBLIC_URL}/unsubscribe/{entry.id}{_signature(entry.id)}"
        for entry in entries
        if entry.channel == Channel.EMAIL and not entry.sensitive and entry.payload.type in optional
    }


# The link is the credential, and mailbox providers post to it with no cookie.
@method_decorator(csrf_exempt, name="dispatch")
class UnsubscribeView(View):
    def get(self, request: HttpRequest, token: str) -> HttpResponse:
        """Link scanners follow every URL in a mail, so this changes nothing."""
        return _page(request, *_addressed(token), saved=False)

    def post(self, request: HttpRequest, token: str) -> HttpResponse:
        person, entry = _addressed(token)
        if "save" in request.POST:
            _save(person, entry, set(request.POST.getlist("wanted")))
        else:
            opt_out(person, Channel.EMAIL, entry.payload.type)
        return _page(request, person, entry, saved=True)


def _signature(delivery_id: str) -> str:
    return keyed_hash("unsubscribe links", delivery_id.encode())[:32]


def _addressed(token: str) -> tuple[Person, Entry]:
    if hmac.compare_digest(token[32:], _signature(token[:32])):
        for entry in ledger.read([token[:32]]):
            if entry.person:
                return entry.person, entry
    raise Http404


def _wanted(person: Person, entry: Entry) -> dict[str, bool]:
    [policy] = policies([(person, entry.payload.entity)]).values()
    return {kind.name: not policy.refusal(Channel.EMAIL, kind.name) for kind in types.optional()}


@transaction.atomic
def _save(person: Person, entry: Entry, ticked: set[str]) -> None:
    changed = [name for name, wanted in _wanted(person, entry).items() if wanted != (name in ticked)]
    with choices.editing(person) as own:
        for name in changed:
            own.types.setdefault(name, choices.TypeChoices()).channels[Channel.EMAIL] = name in ticked


def _page(request: HttpRequest, person: Person, entry: Entry, *, saved: bool) -> HttpResponse:
    wanted = _wanted(person, entry)
    context = {
        "type": types.named(entry.payload.type),
        "subscribed": wanted.get(entry.payload.type, False),
        "choices": [(types.named(name), is_wanted) for name, is_wanted in wanted.items()],
        "saved": saved,
    }
    return render(request, "notifications/unsubscribe.html", context)
