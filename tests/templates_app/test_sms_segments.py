import pytest
from hypothesis import given
from hypothesis import strategies as st

from templates_app.sms_segments import Encoding, split


@pytest.mark.parametrize(
    ("text", "encoding", "lengths"),
    [
        ("a" * 160, "GSM-7", [160]),
        ("a" * 161, "GSM-7", [153, 8]),
        ("€" * 80, "GSM-7", [80]),
        ("a" * 152 + "€" + "a" * 7, "GSM-7", [152, 8]),
        ("я" * 70, "UCS-2", [70]),
        ("a" * 70 + "`", "UCS-2", [67, 4]),
        ("я" * 66 + "😀" + "я" * 3, "UCS-2", [66, 4]),
        ("\x1b", "UCS-2", [1]),
    ],
)
def test_parts_fill_up_and_never_cut_a_character(text, encoding, lengths):
    segments = split(text)

    assert (segments.encoding.value, [len(part) for part in segments.parts]) == (encoding, lengths)


def test_gsm_codes_are_those_of_the_standard():
    assert Encoding.GSM7.encode("@$_Az§à€[") == bytes.fromhex("00 02 11 41 7a 5f 7f 1b65 1b3c")


@given(st.text("a€[ ", max_size=500) | st.text("aя😀", max_size=300))
def test_the_parts_join_to_the_text_and_each_fits(text):
    encoding, parts = split(text)

    assert "".join(parts) == text
    assert all(len(encoding.encode(part)) <= (160 if encoding is Encoding.GSM7 else 140) for part in parts)
