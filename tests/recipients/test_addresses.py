import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.vocabulary import Channel
from recipients.addresses import normalise, normalise_language, normalise_time_zone

SUBSCRIPTION = {"endpoint": "https://push.example.test/a", "keys": {"p256dh": "BPk-_1", "auth": "c2VjcmV0"}}


@pytest.mark.parametrize(
    ("channel", "typed", "stored"),
    [
        ("email", "  Ana.Koval+bills@Example.TEST\n", "ana.koval+bills@example.test"),
        ("email", "o'brien@Пошта.укр", "o'brien@xn--80a1acn3a.xn--j1amh"),
        ("sms", "+380 (67) 123-45-67", "+380671234567"),
        ("sms", "067 123 45 67", "+380671234567"),
        ("sms", "380671234567", "+380671234567"),
        ("whatsapp", "0044 7400 123456", "+447400123456"),
        ("sms", "+1 500 555 0006", "+15005550006"),
        ("diia", " 00000 00001 ", "0000000001"),
        ("webhook", "HTTPS://Hooks.Example.test/In?Key=A#top", "https://hooks.example.test/In?Key=A"),
        ("push", " dQw4:APA91b-x_Y ", "dQw4:APA91b-x_Y"),
        ("push", "fid:cXy-1", "fid:cXy-1"),
        ("push", json.dumps({"expirationTime": None, **SUBSCRIPTION}), json.dumps(SUBSCRIPTION).replace(" ", "")),
    ],
)
def test_address_as_people_type_it_gets_one_form(channel, typed, stored):
    assert normalise(Channel(channel), typed) == stored
    assert normalise(Channel(channel), stored) == stored


@pytest.mark.parametrize(
    ("channel", "typed"),
    [
        ("email", "ana@one.test\r\nBcc: eve@two.test"),
        ("email", "ana@one.test, eve@two.test"),
        ("email", "Ana <ana@one.test>"),
        ("email", "ana..koval@one.test"),
        ("email", "ana@nodot"),
        ("email", "ana@-one.test"),
        ("email", "ана@one.test"),
        ("email", "a" * 65 + "@one.test"),
        ("sms", "+38050765"),
        ("sms", "+3806712345678"),
        ("sms", "+380 67 CALL NOW"),
        ("sms", "9876543210"),
        ("diia", "123456789"),
        ("webhook", "ftp://one.test/"),
        ("webhook", "https://ana:secret@one.test/"),
        ("webhook", "https://one.test/a\r\nb"),
        ("webhook", "https://one.test:port/"),
        ("push", "two words"),
        ("push", "fid:"),
        ("push", "x" * 2001),
        ("push", '{"endpoint": "https://one.test"}'),
    ],
)
def test_bad_address_is_refused_without_being_quoted(channel, typed):
    with pytest.raises(ValueError, match=r"\.$") as refusal:
        normalise(Channel(channel), typed)

    assert typed == "fid:" or typed not in str(refusal.value)


@given(st.sampled_from(Channel), st.text() | st.emails() | st.from_regex(r"\+?[0-9 ()-]{7,16}", fullmatch=True))
def test_any_text_is_refused_or_becomes_a_stable_line_of_ascii(channel, typed):
    try:
        stored = normalise(channel, typed)
    except ValueError:
        return
    assert stored.isascii()
    assert stored.isprintable()
    assert normalise(channel, stored) == stored


def test_number_without_a_country_code_belongs_to_the_configured_region(settings):
    settings.PHONE_REGION = "IN"

    assert normalise(Channel.SMS, "98765 43210") == "+919876543210"


def test_language_and_time_zone_are_matched_in_any_case():
    assert [normalise_language(tag) for tag in (" UK", "en_gb", "sr-latn-rs")] == ["uk", "en-GB", "sr-Latn-RS"]
    assert normalise_time_zone("europe/kyiv ") == "Europe/Kyiv"


@pytest.mark.parametrize("typed", ["Mars/Olympus", "Europe", "localtime", "+02:00", ""])
def test_what_is_not_a_time_zone_is_refused(typed):
    with pytest.raises(ValueError, match="Europe/Kyiv"):
        normalise_time_zone(typed)
