"""xlsx. openpyxl reads the styles and cells; the two parts that grow with the rows are streamed here.

Even in its read-only mode it keeps every distinct string, and something of every row, in memory.
"""

import contextlib
import functools
import itertools
import re
import tempfile
import warnings
import zlib
from array import array
from collections.abc import Iterator
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from zipfile import BadZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from core.errors import TooLarge
from notifications.files import columns
from notifications.files.tables import HEADER_WITHIN, MAX_ROW_CHARACTERS, Number, Row, Table, refusal

MAX_UNPACKED_BYTES = 4 * 1024**3
MAX_PIECE_BYTES = 8 * 1024 * 1024
"""Of XML that is held at once: a row, a string, or a part that openpyxl reads whole."""

_MAIN = f"{{{SHEET_MAIN_NS}}}"
_FIXED_DIGITS = re.compile(r"(?:#,##)?(0+)(?:\.(0{1,15}))?(%?)")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)

# openpyxl has no error of its own for a damaged file.
_DAMAGE = (BadZipFile, zlib.error, ParseError, OSError, EOFError, LookupError, ValueError, TypeError, RuntimeError)

# Its warnings quote cells, and logs must not.
warnings.filterwarnings("ignore", module="openpyxl")


def read(file: IO[bytes], closing: contextlib.ExitStack) -> Table:
    with _refusing_damage():
        book = _Book(file, closing.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        sheets = [(sheet.name, part.target) for sheet, part in book.parser.find_sheets() if sheet.state == "visible"]
    tables = {}
    for name, path in sheets:
        rows = book.rows(path)
        if header := columns.header_among(itertools.islice(rows, HEADER_WITHIN)):
            tables[name] = Table(header, rows)
        if len(tables) > 1:
            raise refusal(f"The sheets {' and '.join(map(repr, tables))} both list recipients. Keep one of them.")
    if not tables:
        raise columns.no_header()
    return tables.popitem()[1]


@contextlib.contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise refusal("This is not an xlsx workbook, or it is damaged. Save it again as xlsx or CSV.") from None


class _Strings:
    """A workbook's shared strings, on disk."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._ends = array("I", [0])

    def add(self, text: str) -> None:
        self._ends.append(self._ends[-1] + self._spool.write(text.encode()))

    def __getitem__(self, index: int) -> str:
        self._spool.seek(self._ends[index])
        return self._spool.read(self._ends[index + 1] - self._ends[index]).decode()


class _Book:
    def __init__(self, file: IO[bytes], spool: IO[bytes]) -> None:
        reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        self._archive = reader.archive
        sizes = {part.filename: part.file_size for part in self._archive.infolist()}
        read_whole = [size for name, size in sizes.items() if re.search(r"Types\]|workbook|styles|\.rels$", name)]
        if sum(sizes.values()) >= MAX_UNPACKED_BYTES or max(read_whole, default=0) > MAX_PIECE_BYTES:
            raise TooLarge.because("file", "The workbook is too large once unpacked. Save it as CSV.")
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(self._archive, reader.wb)
        self.parser, self._workbook = reader.parser, reader.wb
        self._format_of = functools.cache(self._number_format)
        self._strings = _Strings(spool)
        if part := reader.package.find(SHARED_STRINGS):
            for item in self._children(part.PartName.lstrip("/"), f"{_MAIN}sst"):
                pieces = item.findall(f"{_MAIN}t") or item.findall(f"{_MAIN}r/{_MAIN}t")
                self._strings.add("".join(piece.text or "" for piece in pieces))

    def rows(self, path: str) -> Iterator[Row]:
        workbook = self._workbook
        strings: Any = self._strings
        parser: Any = WorkSheetParser(
            path, strings, True, workbook.epoch, workbook._date_formats, workbook._timedelta_formats
        )
        with _refusing_damage():
            for element in self._children(path, f"*/{_MAIN}sheetData"):
                line, found = parser.parse_row(element)
                parser.row_dimensions.clear()
                cells: list[str] = []
                size = 0
                for cell in found:
                    if cell["value"] is not None:
                        cells += [""] * (cell["column"] - len(cells))
                        text = cells[cell["column"] - 1] = self._text(cell["value"], cell["style_id"])
                        if (size := size + len(text)) > MAX_ROW_CHARACTERS:
                            raise refusal(f"The row at line {line} is longer than 1,000,000 characters.")
                yield Row(line, cells, element.get("hidden") in ("1", "true"))

    def _children(self, path: str, parent_path: str) -> Iterator[Element]:
        """Each child of one element, dropped from the tree once it is whole."""
        builder = TreeBuilder()
        document = builder.start("document", {})
        parser = XMLParser(target=builder)
        held = 0
        with self._archive.open(path) as source:
            while block := source.read(65536):
                parser.feed(block)
                held += len(block)
                if (parent := document.find(parent_path)) is not None and len(parent) > 1:
                    yield from parent[:-1]
                    del parent[:-1]
                    held = 0
                if held > MAX_PIECE_BYTES:
                    raise TooLarge.because("file", "The workbook holds too much besides its rows. Save it as CSV.")
        parser.close()
        yield from document.iterfind(f"{parent_path}/*")

    def _number_format(self, style_id: int) -> re.Match[str] | None:
        code = self._workbook._cell_styles[style_id].numFmtId
        custom = code - BUILTIN_FORMATS_MAX_SIZE
        pattern = self._workbook._number_formats[custom] if custom >= 0 else BUILTIN_FORMATS.get(code, "")
        return _FIXED_DIGITS.fullmatch(pattern)

    def _text(self, value: object, style_id: int) -> str:
        match value:
            case str():
                return unescape(value)
            case bool():
                return str(value).upper()
            case int() | float():
                return Number(_digits(value, self._format_of(style_id or 0)))
            case datetime():
                return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
        return str(value)


def _digits(value: float, fixed: re.Match[str] | None) -> str:
    """As the sheet shows it, but with no separators between thousands. A sheet keeps 15 digits."""
    number = Decimal(f"{value:.15g}")
    if not fixed or not number.is_finite():
        return f"{number:f}"
    whole, decimals, percent = fixed.groups("")
    rounded = (number * (100 if percent else 1)).quantize(Decimal(10) ** -len(decimals), context=_ROUNDING)
    return f"{rounded:f}".zfill(len(whole)) + percent
