"""django-templated-mail's form: one file in Django's syntax, with the blocks `subject`, `text_body` and `html_body`."""

import re
from collections.abc import Callable, Iterable

from templates_app.drafts import Partial
from templates_app.languages import Engine, Source
from templates_app.languages.limits import MAX_TOKENS

SUBJECT, TEXT, HTML = "subject", "text_body", "html_body"

_BLOCK = re.compile(rf"\{{%[-+]?\s*block\s+({SUBJECT}|{TEXT}|{HTML})\b")
_DJANGO_SIGN = re.compile(r"\{%\s*load\s|\{\{\s*block\.super\s*\}\}")
_STRING = r"""(?:"[^"\n]*"|'[^'\n]*')"""
# As in Django, a tag ends on the line where it begins.
_TAG = re.compile(r"\{%[^\n{}]*%\}|\{\{[^\n{}]*\}\}")
_LOOP_NAMES = {"counter": "index", "counter0": "index0", "revcounter": "revindex", "first": "first", "last": "last"}

# Only what means the same in Jinja is translated. Jinja refuses the rest, at its line.
_TRANSLATIONS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"^\{%\s*(load\s.*|(end)?blocktrans(late)?\s*)%\}", "{##}"),
    (rf"^\{{%\s*trans(?:late)?\s+({_STRING})\s*%\}}", r"{{ \1|safe }}"),
    (r"^\{%\s*blocktrans(?:late)?\s+trimmed\s*%\}", "{#--#}"),
    (r"^\{%\s*empty\s*%\}", "{% else %}"),
    (r"^\{%\s*comment\b.*", "{#"),
    (r"^\{%\s*endcomment\s*%\}", "#}"),
    (r"^\{%\s*autoescape\s+(on|off)\b", lambda tag: f"{{% autoescape {str(tag[1] == 'on').lower()}"),
    (r"^(\{%\s*for\s.*\.(?:items|keys|values))(?=\s*%\})", r"\1()"),
    (r"\bblock\.super\b", "super()"),
    (rf"\bforloop\.({'|'.join(_LOOP_NAMES)})\b", lambda name: f"loop.{_LOOP_NAMES[name[1]]}"),
    (rf"\|default:({_STRING}|[\w.]+)", r"|default(\1, true)"),
    (rf"\|join:({_STRING})", r"|join(\1)"),
]


def blocks(sources: Iterable[Partial]) -> set[str]:
    """Which of the three blocks a template and its layouts define. None, unless one of them is a body."""
    found = {name for each in sources if each.engine is Engine.JINJA for name in _BLOCK.findall(each.body)}
    return found if found & {TEXT, HTML} else set()


def source(partial: Partial) -> Source:
    """The text to compile, with every line where the author put it."""
    text = partial.body
    if partial.engine is Engine.JINJA and (_BLOCK.search(text) or _DJANGO_SIGN.search(text)):
        # A text with more tags than this is refused anyway.
        text = _TAG.sub(_in_jinja, text, MAX_TOKENS)
    return Source(text, partial.engine)


def _in_jinja(tag: re.Match[str]) -> str:
    text = tag[0]
    for pattern, replacement in _TRANSLATIONS:
        text = re.sub(pattern, replacement, text)
    return text
