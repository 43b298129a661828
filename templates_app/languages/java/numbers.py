"""Java's BigDecimal, Double.toString and DecimalFormat."""

import decimal
import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from babel import Locale
from babel import numbers as cldr

from templates_app.languages.limits import MAX_DIGITS
from templates_app.languages.locales import checked_pattern
from templates_app.languages.source import RenderFailed

Number = int | float | Decimal

# Exact, as BigDecimal is, up to a length beyond which it raises rather than rounds.
EXACT = decimal.Context(
    MAX_DIGITS, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[decimal.Inexact, decimal.InvalidOperation, decimal.Overflow]
)
_ROUNDING = decimal.Context(3 * MAX_DIGITS)
_DECIMAL = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?")


def parse_decimal(text: str) -> Decimal | None:
    return Decimal(text) if _DECIMAL.fullmatch(text) else None


def to_decimal(number: Number) -> Decimal:
    exact = EXACT.create_decimal(double_text(number) if isinstance(number, float) else number)
    return exact if exact else exact.copy_abs()


def scale(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def rounded(number: Decimal, places: int, rounding: str) -> Decimal:
    return number.quantize(Decimal((0, (1,), -places)), rounding, _ROUNDING)


def quotient(left: Decimal, right: Decimal, places: int, rounding: str) -> Decimal:
    return to_decimal(rounded(_ROUNDING.divide(left, right), places, rounding))


def truncated_division(left: int, right: int) -> tuple[int, int]:
    """Java rounds a quotient towards zero, where Python rounds it down."""
    whole = int(Fraction(left, right))
    return whole, left - whole * right


def wrapped(number: int, bits: int) -> int:
    """A narrowing cast."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def narrowed(number: Number, bits: int = 32) -> int:
    """Number.intValue or longValue. A double stops at the ends of the range, where other numbers wrap."""
    if isinstance(number, float):
        half = 1 << (bits - 1)
        return int(max(-half, min(half - 1, number)))
    return wrapped(int(number), bits)


def double_text(number: float) -> str:
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "-Infinity" if number < 0 else "Infinity"
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    shortest = Decimal(repr(abs(number)))
    digits = "".join(map(str, shortest.as_tuple().digits)).rstrip("0")
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or 0}E{shortest.adjusted()}"


@dataclass(frozen=True)
class DecimalFormat:
    positive: tuple[str, str] = ("", "")
    negative: tuple[str, str] = ("-", "")
    min_whole: int = 1
    min_fraction: int = 0
    max_fraction: int = 3
    group_size: int = 0
    always_point: bool = False
    multiplier: int = 1
    point: str = "."
    group: str = ","
    rounding: str = decimal.ROUND_HALF_EVEN

    def format(self, number: Number) -> str:
        prefix, suffix = self.negative if number < 0 or str(number) == "-0.0" else self.positive
        whole, _, fraction = f"{self._rounded(number).copy_abs():f}".partition(".")
        whole = whole.lstrip("0").rjust(self.min_whole, "0")
        fraction = fraction.rstrip("0").ljust(self.min_fraction, "0")
        if size := self.group_size:
            whole = self.group.join(whole[max(end - size, 0) : end] for end in range(len(whole), 0, -size)[::-1])
        point = self.point if fraction or self.always_point else ""
        return f"{prefix}{whole or ('' if fraction else '0')}{point}{fraction}{suffix}"

    def _rounded(self, number: Number) -> Decimal:
        if not isinstance(number, float):
            return rounded(EXACT.multiply(number, self.multiplier), self.max_fraction, self.rounding)
        # Java starts from a double's shortest digits, and looks at its exact value only to settle a tie.
        number *= self.multiplier
        digits = Decimal(repr(number))
        tie = scale(digits) == self.max_fraction + 1 and "HALF" in self.rounding
        return rounded(Decimal(number) if tie else digits, self.max_fraction, self.rounding)


_AFFIX = r"(?:'[^']*'|[^'#0,.;])*+"
_HALF_PATTERN = rf"({_AFFIX})([#0,.]*+)({_AFFIX})"
_SPACED_DIGITS = re.compile(r"(?<=[#0])([ \xa0]+)([#0][#0,.]*+)")
_PATTERN = re.compile(rf"{_HALF_PATTERN}(?:;{_HALF_PATTERN})?")
_DIGITS = re.compile(r"([#,]*+[0,]*+)(?<!,)(?:(\.)(0*)(#*))?")


@lru_cache(maxsize=256)
def decimal_format(pattern: str, locale: Locale) -> DecimalFormat:
    # Java takes a space between digits, as in "# ##0.00", for the start of the suffix.
    while "'" not in checked_pattern(pattern) and _SPACED_DIGITS.search(pattern):
        pattern = _SPACED_DIGITS.sub(r"\2\1", pattern)
    parts = _PATTERN.fullmatch(pattern)
    digits = parts and _DIGITS.fullmatch(parts[2])
    if not parts or not digits or not parts[2].strip(".") or parts[3].startswith("E"):
        raise RenderFailed("a number format is invalid, or uses an exponent, which is not supported")
    whole, point, zeros, hashes = digits.groups("")
    minus = cldr.get_minus_sign_symbol(locale)
    positive = (_affix(parts[1], locale), _affix(parts[3], locale))
    negative = (_affix(parts[4] or "", locale), _affix(parts[6] or "", locale))
    unquoted = re.sub(r"'[^']*'", "", parts[1] + parts[3])
    result = DecimalFormat(
        positive=positive,
        negative=negative if any(parts.groups()[3:]) and negative != positive else (minus + positive[0], positive[1]),
        min_whole=whole.count("0"),
        min_fraction=len(zeros),
        max_fraction=len(zeros + hashes),
        group_size=len(whole.rpartition(",")[2]) if "," in whole else 0,
        always_point=bool(point) and not (whole and zeros + hashes),
        multiplier=100 if "%" in unquoted else 1000 if "‰" in unquoted else 1,
        point=cldr.get_decimal_symbol(locale),
        group=cldr.get_group_symbol(locale),
    )
    if point and "0" not in parts[2]:
        # Java reads "#.##" as "0.##", and ".##" as ".0#".
        return replace(result, min_whole=1) if whole else replace(result, min_fraction=1)
    return result


def _affix(pattern: str, locale: Locale) -> str:
    def expand(piece: re.Match[str]) -> str:
        if piece[0][0] == "'":
            return piece[0][1:-1].replace("''", "'") or "'"
        if not locale.territory:
            raise RenderFailed("a currency format needs a locale with a country")
        currency = cldr.get_territory_currencies(locale.territory)[0]
        return currency if len(piece[0]) == 2 else cldr.get_currency_symbol(currency, locale)

    return re.sub(r"''|'(?:[^']|'')*'|¤¤?", expand, pattern)
