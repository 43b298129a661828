"""A workbook's cell as the text that its sheet shows."""

import re
from collections.abc import Callable
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHEET_MAIN_NS

from notifications.files.tables import Number

MAIN = f"{{{SHEET_MAIN_NS}}}"

_VALUE, _INLINE, _TEXT = f"{MAIN}v", f"{MAIN}is", f"{MAIN}t"
_FIXED_DIGITS = re.compile(r"(?:#,##)?(0+)(?:\.(0{1,15}))?(%?)")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


class _Format(NamedTuple):
    is_date: bool = False
    is_duration: bool = False
    fixed_digits: re.Match[str] | None = None


class CellReader:
    def __init__(self, styles: Element, epoch: datetime, shared_string: Callable[[int], str]) -> None:
        self._formats = _formats_by_style(styles)
        self._epoch = epoch
        self._shared_string = shared_string

    def text(self, cell: Element) -> str:
        """A formula gives its saved value."""
        if (inline := cell.find(_INLINE)) is not None:
            return string_in(inline)
        if not (value := cell.findtext(_VALUE)):
            return ""
        match cell.get("t", "n"):
            case "s":
                return self._shared_string(int(value))
            case "n":
                return self._number(float(value), self._formats.get(cell.get("s", "0"), _Format()))
            case "b":
                return "TRUE" if int(value) else "FALSE"
            case "d":
                return _moment(from_ISO8601(value))
        return _unescaped(value)

    def _number(self, value: float, shown_as: _Format) -> str:
        if not shown_as.is_date:
            return Number(_digits(value, shown_as.fixed_digits))
        try:
            return _moment(from_excel(value, self._epoch, shown_as.is_duration))
        except (OverflowError, ValueError):
            return "#NUM!"  # No date is that far off, and this makes its row a bad one.


def string_in(item: Element) -> str:
    """Plain, or in formatted runs. A reading aid's text is no part of it."""
    pieces = item.findall(_TEXT) or item.findall(f"{MAIN}r/{_TEXT}")
    return _unescaped("".join(piece.text or "" for piece in pieces))


def _unescaped(text: str) -> str:
    """An escape such as _x000D_ is a unit of UTF-16, so an emoji takes two."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in text else text


def _formats_by_style(styles: Element) -> dict[str, _Format]:
    own = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in styles.iterfind(f"{MAIN}numFmts/*")}
    by_id = {
        id_: _Format(is_date_format(code), is_timedelta_format(code), _FIXED_DIGITS.fullmatch(code))
        for id_, code in (BUILTIN_FORMATS | own).items()
        if len(code) <= 255  # Excel's own limit. A longer one could take the patterns very long.
    }
    used = (int(style.get("numFmtId", 0)) for style in styles.iterfind(f"{MAIN}cellXfs/*"))
    return {str(index): by_id[id_] for index, id_ in enumerate(used) if id_ in by_id}


def _moment(value: object) -> str:
    if not isinstance(value, datetime):
        return str(value)
    return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")


def _digits(value: float, fixed: re.Match[str] | None) -> str:
    """With no separators between thousands. A sheet keeps 15 digits."""
    number = Decimal(f"{value:.15g}")
    if not fixed or not number.is_finite():
        return f"{number:f}"
    whole, decimals, percent = fixed.groups("")
    rounded = (number * (100 if percent else 1)).quantize(Decimal(10) ** -len(decimals), context=_ROUNDING)
    return f"{rounded:f}".zfill(len(whole)) + percent
