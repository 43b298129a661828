"""Tells a template's own HTML from data, inside strings.

Java escapes nothing, so `#set($row = "<b>$name</b>")` must keep its tags while the name is escaped, and the string must
still compare, measure and slice as it does in Java. Such a string carries a shadow of itself, in which each of the
template's own special characters has a stand-in that escaping passes over.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from templates_app.languages import limits
from templates_app.languages.escaping import escape
from templates_app.languages.source import RenderFailed

# Unicode reserves these code points for a program's internal use.
_STAND_INS = tuple(zip("&<>\"'", "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4", strict=True))


class Mixed(str):
    shadow: str

    def __html__(self) -> str:
        return _reveal(escape(self.shadow))


class _Escaped(str):
    """Output that remembers the string it was made from, in case it is being captured."""

    original: str


def _reveal(shadow: str) -> str:
    for character, stand_in in _STAND_INS:
        shadow = shadow.replace(stand_in, character)
    return shadow


def _shadow(value: Any) -> Any:
    if isinstance(value, Mixed):
        return value.shadow
    if isinstance(value, str):
        for _, stand_in in _STAND_INS:
            value = value.replace(stand_in, "\ufffd")
    return value


def _mixed(text: str, shadow: str) -> str:
    # A shadow that does not match is dropped, which errs on the side of escaping.
    if shadow == text or _reveal(shadow) != text:
        return text
    mixed = Mixed(text)
    mixed.shadow = shadow
    return mixed


def trusted(text: str) -> str:
    shadow = _shadow(str(text))
    for character, stand_in in _STAND_INS:
        shadow = shadow.replace(character, stand_in)
    return _mixed(str(text), shadow)


def is_trusted(text: str) -> bool:
    return type(text) is Mixed and text.__html__() == text


@lru_cache(maxsize=1024)
def trusted_literal(text: str) -> str:
    return trusted(text)


def to_html(text: str) -> str:
    html = text.__html__() if type(text) is Mixed else escape(text)
    if html is text:
        return text
    limits.spend(len(html))
    escaped = _Escaped(html)
    escaped.original = text
    return escaped


def join(texts: Sequence[str], separator: str = "") -> str:
    limits.spend(sum(map(len, texts)) + len(separator) * len(texts))
    text = separator.join(texts)
    if type(separator) is Mixed or Mixed in map(type, texts):
        return _mixed(text, _shadow(separator).join(map(_shadow, texts)))
    return text


def capture(parts: Iterable[str], html: bool) -> str:
    """The output of a piece of template, as a string."""
    kept = limits.Buffer()
    try:
        for part in parts:
            kept.append((part.original if type(part) is _Escaped else trusted(part)) if html else part)
    except limits.Stop:
        raise RenderFailed("#stop is not supported where output is captured") from None
    return join(kept)


def keeping_markup(function: Callable[..., Any], text: str, *arguments: Any) -> Any:
    """Applies a string function, and then to the shadows, to learn whose characters the result is made of."""
    result = function(text, *arguments)
    if not isinstance(result, str | list) or not (type(text) is Mixed or Mixed in map(type, arguments)):
        return result
    shadows = [_shadow(argument) for argument in arguments]
    # What is searched for may be the template's own characters, or the data's.
    for attempt in (shadows, [*arguments[:1], *shadows[1:]]):
        try:
            shadow = function(_shadow(text), *attempt)
        except RenderFailed:
            # The shadow of a regular expression such as (?<=a) is not one.
            continue
        if isinstance(result, str) and _reveal(shadow) == result:
            return _mixed(result, shadow)
        if isinstance(result, list) and list(map(_reveal, shadow)) == result:
            return type(result)(map(_mixed, result, shadow))
    return result
