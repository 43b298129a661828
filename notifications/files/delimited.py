"""CSV, with commas, semicolons, tabs or bars."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import charset_normalizer

from core.errors import Refused
from notifications.files import columns
from notifications.files.tables import HEADER_WITHIN, MAX_ROW_CHARACTERS, Row, Table, refusal

SAMPLE_BYTES = 1024 * 1024

_ENCODINGS = ["utf_8", "utf_16", "cp1251"]
# Any bytes are Windows-1251, so a Western file would go out with "Josй" and "Mьller" in it.
_CYRILLIC_IN_LATIN = re.compile(r"[A-Za-z]{2}[а-я](?![а-яіїєґ])|\b[A-Za-zА-Я]?[А-я][a-z]{3}")
_NOT_ASCII = bytes(range(128, 256))


def read(file: IO[bytes]) -> Table:
    text = io.TextIOWrapper(file, _encoding(file), errors="replace", newline="")
    headers = {delimiter: header for delimiter in ",;\t|" if (header := _header(text, delimiter))}
    if not headers:
        raise columns.no_header()
    delimiter = min(headers, key=lambda each: (headers[each].line, -len(headers[each].cells)))
    header = headers[delimiter]
    return Table(header, (row for row in _rows(text, delimiter) if row.line > header.line))


def _encoding(file: IO[bytes]) -> str:
    sample = file.read(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES:
        sample = sample.rstrip(_NOT_ASCII)  # The cut may have split a character.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return "utf_8_sig"
    best = matches.best()
    if best is None or (best.encoding == "cp1251" and _CYRILLIC_IN_LATIN.search(str(best))):
        raise refusal('The text is not clearly UTF-8, UTF-16 or Windows-1251. Save the file as "CSV UTF-8" or xlsx.')
    return best.encoding


def _header(text: IO[str], delimiter: str) -> Row | None:
    try:
        return columns.header_among(itertools.islice(_rows(text, delimiter, strict=False), HEADER_WITHIN))
    except Refused:
        return None


def _rows(text: IO[str], delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    line, size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        while piece := text.readline(MAX_ROW_CHARACTERS + 1):
            if (size := size + len(piece)) > MAX_ROW_CHARACTERS:
                raise refusal(f"The row at line {line} is longer than 1,000,000 characters.")
            yield piece

    text.seek(0)
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield Row(line, cells)
            line, size = reader.line_num + 1, 0
    except csv.Error as error:
        raise refusal(f"The row at line {line} cannot be read ({error}). Check its quotation marks.") from None
