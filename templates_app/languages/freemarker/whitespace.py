"""FreeMarker's white-space stripping.

Its manual says that a line of nothing but tags leaves no trace. What it does is narrower, and depends on which pieces
of the template are neighbours in its tree, so the same tree is built here and worked through in the same order.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lark import Token, Tree

from templates_app.languages.java.strings import TRIMMED, WHITESPACE
from templates_app.languages.parsing import Document, Node, end, start

_SILENT = {"macro", "assign", "setting", "import", "comment"}
_OPAQUE = {"macro", "capture"}
_PARTS = {"branch", "otherwise", "case", "recover"}
_DROPPED_WHEN_EMPTY = {"attempted", "compress", "autoesc", "noautoesc", "outputformat"}
_LINE_BREAK = re.compile(r"\r\n?|\n")
_MAX_STEPS = 500_000


@dataclass(eq=False)
class _Piece:
    kind: str
    node: Node
    first_line: int = 0
    last_line: int = 0
    starts_line: bool = False
    text: str = ""
    parent: "_Piece | None" = None
    children: "list[_Piece]" = field(default_factory=list)
    # The siblings before and after.
    beside: "list[_Piece | None]" = field(default_factory=lambda: [None, None])


def _blank(text: str) -> bool:
    return not text.strip(TRIMMED)


def _last_line_start(text: str) -> int:
    return max(text.rfind("\n"), text.rfind("\r")) + 1


def strip_whitespace(document: Document, content: Node, *, automatic: bool) -> None:
    """Rewrites the text in the tree. Without `automatic`, only the #t, #lt and #rt tags have an effect."""
    stripper = _Stripper(document, automatic)
    root = stripper.adopt(_Piece("root", content), stripper.pieces(content))
    if len(root.children) > 1 or (root.children and root.children[0].kind != "text"):
        stripper.clean(root)


class _Stripper:
    def __init__(self, document: Document, automatic: bool) -> None:
        self.document = document
        self.automatic = automatic
        self.trimmed_lines: set[int] = set()
        self.steps = 0

    def pieces(self, content: Node) -> list[_Piece]:
        return [self._piece(node) for node in content.children if isinstance(node, Tree)]

    def _placed(self, kind: str, node: Node) -> _Piece:
        first = self.document.place(start(node))
        # FreeMarker puts a leading tab in column 8.
        starts_line = first.column == 1 and self.document.text[start(node)] != "\t"
        return _Piece(kind, node, first, self.document.place(end(node) - 1), starts_line)

    def _piece(self, node: Node) -> _Piece:
        piece = self._placed(node.data, node)
        parts = [child for child in node.children if isinstance(child, Tree)]
        children = [inner for part in parts if part.data == "content" for inner in self.pieces(part)]
        others = [self._piece(part) for part in parts if part.data in _PARTS]
        if piece.kind in ("text", "trim"):
            piece.text = str(node.children[0])
            if piece.kind == "trim":
                self.trimmed_lines.update((piece.first_line, piece.last_line))
        elif piece.kind == "assign" and len(parts) > 2:
            children = [self._placed("assign", part) for part in parts[1:]]
        elif piece.kind == "list" and others:
            children = [self.adopt(self._placed("list", node), children)]
        elif piece.kind == "attempt" and len(children) != 1:
            children = [self.adopt(_Piece("attempted", node), children)]
        elif piece.kind == "if" and len(others) == 1:
            children, others = others[0].children, []
        elif piece.kind == "switch" and [child.kind for child in children] == ["text"]:
            children = []
        return self.adopt(piece, children + others)

    @staticmethod
    def adopt(parent: _Piece, children: list[_Piece]) -> _Piece:
        parent.children = children
        padded = [None, *children, None]
        for index, child in enumerate(children):
            child.parent, child.beside = parent, [padded[index], padded[index + 2]]
        return parent

    def clean(self, parent: _Piece) -> None:
        for child in parent.children:
            if child.kind == "text":
                self._clean_text(child)
            else:
                self.clean(child)
        kept = []
        for child in parent.children:
            if self._is_ignorable(child):
                before, after = child.beside
                child.text = ""
                if before:
                    before.beside[1] = after
                if after:
                    after.beside[0] = before
            else:
                kept.append(child)
            if child.kind == "text":
                child.node.children = [Token("TEXT", child.text)]
        parent.children = kept

    def _is_ignorable(self, piece: _Piece) -> bool:
        if piece.kind != "text":
            return piece.kind == "trim" or (piece.kind in _DROPPED_WHEN_EMPTY and not piece.children)
        at_top = piece.parent is not None and piece.parent.kind == "root"
        between_silent = all(other.kind in _SILENT if other else at_top for other in piece.beside)
        return not piece.text or (self.automatic and between_silent and _blank(piece.text))

    def _on_line(self, piece: _Piece, *, after: bool) -> Iterator[_Piece]:
        """The innermost pieces that share the last line of this one, or its first."""
        line = piece.last_line if after else piece.first_line
        other: _Piece | None = piece
        while True:
            while other and not other.beside[after]:
                other = other.parent
            if not (other := other and other.beside[after]):
                return
            while other.children and other.kind not in _OPAQUE:
                other = other.children[0 if after else -1]
            if (other.first_line if after else other.last_line) != line:
                return
            self.steps += 1
            if self.steps > _MAX_STEPS:
                raise self.document.refusal("this line has too many tags to trim", start(piece.node))
            yield other

    def _shows(self, piece: _Piece, *, after: bool) -> bool:
        """Whether it writes something on the line that it shares with a text before it (`after`), or behind it."""
        if piece.kind != "text":
            return piece.kind.endswith("interpolation")
        if self._is_ignorable(piece):
            return False
        line = _LINE_BREAK.split(piece.text, 1)[0] if after else piece.text[_last_line_start(piece.text) :]
        return line == piece.text or bool(line.strip(WHITESPACE))

    def _clean_text(self, piece: _Piece) -> None:
        if not piece.text:
            return
        keep_end = piece.last_line in self.trimmed_lines and self._trim_line_start(piece)
        keep_start = piece.first_line in self.trimmed_lines and self._trim_line_end(piece)
        opens_template = piece.parent is not None and piece.parent.kind == "root" and not piece.beside[0]
        if not self.automatic or not piece.text or opens_template:
            return
        text = piece.text
        head, tail = 0, len(text)
        line_break = _LINE_BREAK.search(text)
        last_line = _last_line_start(text)
        if not keep_end and (line_break or piece.starts_line) and self._only_tags(piece, text[last_line:], after=True):
            tail = last_line
        if not keep_start and line_break and self._only_tags(piece, text[: line_break.end()], after=False):
            head = line_break.end()
            piece.first_line += 1
            piece.starts_line = True
        piece.text = text[head:tail]

    def _only_tags(self, piece: _Piece, own: str, *, after: bool) -> bool:
        return _blank(own) and not any(self._shows(other, after=after) for other in self._on_line(piece, after=after))

    def _trim_line_start(self, piece: _Piece) -> bool:
        tags = {other.text for other in self._on_line(piece, after=True) if other.kind == "trim"}
        last_line = _last_line_start(piece.text)
        if tags & {"#t", "#lt"} and (last_line or piece.starts_line):
            rest = piece.text[last_line:]
            piece.text = piece.text[:last_line] + ("" if _blank(rest) else rest.lstrip(WHITESPACE))
        return bool(tags - {"#rt"})

    def _trim_line_end(self, piece: _Piece) -> bool:
        trimmed = False
        for other in self._on_line(piece, after=False):
            if other.kind != "trim" or other.text == "#lt":
                continue
            trimmed = True
            if other.text == "#nt":
                continue
            if not (line_break := _LINE_BREAK.search(piece.text)):
                return False
            line, rest = piece.text[: line_break.end()], piece.text[line_break.end() :]
            if _blank(line):
                piece.text = rest
                piece.first_line += 1
                piece.starts_line = True
            else:
                piece.text = line.rstrip(WHITESPACE) + ("" if _blank(rest) and self._drops_indent(piece) else rest)
        return trimmed

    def _drops_indent(self, piece: _Piece) -> bool:
        following = list(self._on_line(piece, after=True))
        if any(other.kind == "trim" and other.text in ("#t", "#lt") for other in following):
            return True
        return not any(self._shows(other, after=False) for other in following)
