"""The text of an HTML mail. This runs for every message, so it works on whole runs of tags and remembers them."""

import re
from functools import lru_cache
from html import unescape

from templates_app.languages import RenderFailed

_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "ul", "ol", "dl", "blockquote", "pre", "hr"}
_LINES = {"div", "tr", "li", "dt", "dd", "section", "article", "header", "footer", "address", "center", "caption"}
_CELLS = {"td", "th"}
# Stands for a line break while the source's own white space is collapsed. No stored text or data can hold it.
_BREAK = "\0"

# What is never closed runs to the end, as in a browser, so no pattern is tried twice over the same text.
_HIDDEN = "|".join(rf"{name}\b(?:[^<]++|<(?!/{name}))*+(?:<[^>]*+>?)?" for name in ("style", "script", "title"))
_INSIDE = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+>?"""
_TAG = rf"<(?:!--(?:[^-]++|-(?!->))*+(?:-->)?|(?i:{_HIDDEN})|[a-zA-Z/!?]{_INSIDE})"
_RUN = re.compile(rf"({_TAG}(?:\s*+{_TAG})*+)")
_ONE_TAG = re.compile(_TAG)
_NAME = re.compile(r"</?(\w*)")
_ADDRESS = re.compile(r"""\shref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n\n\n+")
_LONGEST_REMEMBERED = 16_000

_COMMON_ELEMENT = re.compile(
    r"<(?:html|body|p|div|span|br|a|b|i|strong|em|table|ul|ol|img|h[1-6])(?:\s[^<>]*|/)?>", re.IGNORECASE
)


def is_html(text: str) -> bool:
    return bool(_COMMON_ELEMENT.search(text))


def from_html(html: str) -> str:
    """Raises RenderFailed."""
    pieces = _RUN.split(html)
    address, link_start = "", 0
    for index in range(1, len(pieces), 2):
        run = pieces[index]
        # A link may hold a secret, such as a password-reset token, which must not stay in memory.
        read = _read_run if "href" in run or len(run) > _LONGEST_REMEMBERED else _recall_run
        pieces[index], closes_link, opened = read(run)
        if address and (closes_link or opened):
            if address.removeprefix("mailto:") != "".join(pieces[link_start:index]).strip():
                pieces[index] = f" ({address}){pieces[index]}"
            address = ""
        if opened:
            address, link_start = opened, index + 1
    text = " ".join("".join(pieces).split()).replace(f" {_BREAK}", _BREAK).replace(f"{_BREAK} ", _BREAK)
    text = text.replace(_BREAK, "\n")
    if "\n\n\n" in text:
        text = _BLANK_LINES.sub("\n\n", text)
    try:
        return unescape(text).strip()
    except ValueError:
        raise RenderFailed("a character reference in the HTML has thousands of digits") from None


def _read_run(run: str) -> tuple[str, bool, str]:
    """The gap that neighbouring tags leave in the text, whether they close a link, and the link that they open."""
    tags = _ONE_TAG.findall(run)
    spaced = sum(map(len, tags)) < len(run)
    breaks, closes_link, bullet, address = 0, False, "", ""
    # Links that hold only an image, such as a button, open and close within one run.
    bare_links = []
    for tag in tags:
        name = _NAME.findall(tag)[0].lower()
        closing = tag.startswith("</")
        if name == "br":
            breaks += 1
        elif name in _PARAGRAPHS or name in _LINES:
            breaks = max(breaks, 2 if name in _PARAGRAPHS else 1)
            bullet = "- " if name == "li" and not closing else bullet
        elif name in _CELLS:
            spaced = True
        elif name == "a":
            closes_link |= closing
            bare_links += [f" ({address}) "] if address else []
            address = _address_in(tag)
    gap = _BREAK * min(breaks, 2) + bullet if breaks else " " * spaced
    return gap.join(["", *bare_links, ""]), closes_link, address


def _address_in(link: str) -> str:
    address = "".join(found.groups("")).strip() if (found := _ADDRESS.search(link)) else ""
    return "" if address.startswith("#") else address


_recall_run = lru_cache(maxsize=2048)(_read_run)
