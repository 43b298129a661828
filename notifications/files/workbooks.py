"""xlsx. openpyxl finds the sheets; the two parts that grow with the rows are streamed here.

Even its read-only mode keeps every distinct string and something of every row in memory, and cannot tell
a hidden row.
"""

import contextlib
import itertools
import string
import tempfile
import warnings
import zlib
from array import array
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring
from zipfile import BadZipFile, ZipFile, ZipInfo

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS

from core.errors import TooLarge
from notifications.files import columns
from notifications.files.cells import MAIN, CellReader, string_in
from notifications.files.tables import HEADER_WITHIN, MAX_ROW_CHARACTERS, Row, Table, refusal, row_too_long

MAX_UNPACKED_BYTES = 4 * 1024**3
LAST_LINE = 2**31 - 1
MAX_PIECE_BYTES = 8 * 1024 * 1024
"""Of XML that is held at once: a row, a string, or a part that is read whole."""
MAX_PIECE_TAGS = 250_000
"""An element takes far more memory than its few bytes."""

# openpyxl has no error of its own for a damaged file.
_DAMAGE = (BadZipFile, zlib.error, ParseError, OSError, EOFError, LookupError, ValueError, TypeError, RuntimeError)

# Its warnings quote the workbook, and logs must not.
warnings.filterwarnings("ignore", module="openpyxl")


def read(file: IO[bytes], closing: contextlib.ExitStack) -> Table:
    with _refusing_damage():
        book = _Book(file, closing.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
    tables = {}
    for name, path in book.visible_sheets:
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


def _check_piece(size: int, tags: int) -> None:
    if size > MAX_PIECE_BYTES or tags > MAX_PIECE_TAGS:
        raise TooLarge.because("file", "The workbook holds too much besides its rows. Save it as CSV.")


class _Archive(ZipFile):
    """Bounds each part that is read whole, whoever reads it and whatever its name."""

    def read(self, name: str | ZipInfo, pwd: bytes | None = None) -> bytes:
        with self.open(name) as part:
            content = part.read(MAX_PIECE_BYTES + 1)
        _check_piece(len(content), content.count(b"<"))
        return content


class _Strings:
    """A workbook's shared strings, on disk."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._ends = array("I", [0])

    def add(self, text: str) -> None:
        self._ends.append(self._ends[-1] + self._spool.write(text.encode()))

    def at(self, index: int) -> str:
        self._spool.seek(self._ends[index])
        return self._spool.read(self._ends[index + 1] - self._ends[index]).decode()


class _Book:
    def __init__(self, file: IO[bytes], spool: IO[bytes]) -> None:
        reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        self._archive = reader.archive = _Archive(file)
        sizes = {part.filename: part.file_size for part in self._archive.infolist()}
        if sum(sizes.values()) >= MAX_UNPACKED_BYTES:
            raise TooLarge.because("file", "The workbook is too large once unpacked. Save it as CSV.")
        reader.read_manifest()
        reader.read_workbook()
        sheets = reader.parser.find_sheets()
        self.visible_sheets = [(sheet.name, part.target) for sheet, part in sheets if sheet.state == "visible"]
        strings = _Strings(spool)
        if part := reader.package.find(SHARED_STRINGS):
            for item in self._children(part.PartName.lstrip("/"), f"{MAIN}sst"):
                strings.add(string_in(item))
        styles = fromstring(self._archive.read(ARC_STYLE)) if ARC_STYLE in sizes else Element("none")
        self._reader = CellReader(styles, reader.wb.epoch, strings.at)

    def rows(self, path: str) -> Iterator[Row]:
        line = 0
        with _refusing_damage():
            for row in self._children(path, f"*/{MAIN}sheetData"):
                previous, line = line, int(row.get("r", line + 1))
                # A line stands for its recipient in the ledger, so two rows must not share one.
                if not previous < line <= LAST_LINE:
                    raise ValueError("A row's number is out of order.")
                yield Row(line, self._cells(row, line), row.get("hidden") in ("1", "true"))

    def _cells(self, row: Element, line: int) -> list[str]:
        """A cell that names no place, such as C7, follows the one before it."""
        cells: list[str] = []
        column = size = 0
        for cell in row:
            place = cell.get("r")
            column = column_index_from_string(place.rstrip(string.digits)) if place else column + 1
            if text := self._reader.text(cell):
                cells += [""] * (column - len(cells))
                cells[column - 1] = text
                if (size := size + len(text)) > MAX_ROW_CHARACTERS:
                    raise row_too_long(line)
        return cells

    def _children(self, path: str, parent_path: str) -> Iterator[Element]:
        """Each child of one element, dropped from the tree once it is whole."""
        builder = TreeBuilder()
        document = builder.start("document", {})
        parser = XMLParser(target=builder)
        size = tags = 0
        with self._archive.open(path) as source:
            while block := source.read(65536):
                parser.feed(block)
                size, tags = size + len(block), tags + block.count(b"<")
                if (parent := document.find(parent_path)) is not None and len(parent) > 1:
                    yield from parent[:-1]
                    del parent[:-1]
                    size = tags = 0
                _check_piece(size, tags)
        parser.close()
        yield from document.iterfind(f"{parent_path}/*")
