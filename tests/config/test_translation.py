import gettext
from pathlib import Path

import pytest
from babel.messages.pofile import read_po
from django.conf import settings
from django.template.loader import render_to_string
from django.utils import translation

from notifications.models import NotificationType
from notifications.types import BUILT_IN

SOURCES = sorted(Path(settings.LOCALE_PATHS[0]).glob("*/LC_MESSAGES/*.po"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_a_compiled_catalog_says_what_its_source_says(source):
    """If this fails, run `python manage.py compilemessages`."""
    with source.open("rb") as text, source.with_suffix(".mo").open("rb") as binary:
        written, compiled = read_po(text), gettext.GNUTranslations(binary)._catalog
    expected = {}
    for message in (each for each in written if each.id and not each.fuzzy):
        context = f"{message.context}\x04" if message.context else ""
        if message.pluralizable:
            expected |= {(context + message.id[0], number): form for number, form in enumerate(message.string)}
        else:
            expected[context + message.id] = message.string

    assert {key: text for key, text in compiled.items() if key} == {key: text for key, text in expected.items() if text}


def test_the_unsubscribe_page_speaks_ukrainian_and_keeps_descriptions_as_text():
    offers = NotificationType("offers", "<b>Offers</b>")
    context = {"type": offers, "subscribed": True, "choices": [(BUILT_IN[0], True), (offers, True)]}

    with translation.override("uk"):
        page = render_to_string("notifications/unsubscribe.html", context)

    assert "Ви отримуєте «&lt;b&gt;Offers&lt;/b&gt;» електронною поштою." in page
    assert "Загальні повідомлення" in page
    assert "<b>" not in page


def test_a_pages_language_does_not_stay_for_the_next_api_call(client, db):
    assert 'lang="uk"' in client.get("/admin/login/", headers={"Accept-Language": "uk"}).text
    assert client.get("/api/v1/inbox").json()["detail"] == "Authentication credentials were not provided."
