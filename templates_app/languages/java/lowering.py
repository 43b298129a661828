"""What the translations of both Java languages share."""

from itertools import count

from jinja2 import nodes
from lark import Token

from templates_app.languages import tree
from templates_app.languages.escaping import escape
from templates_app.languages.java import markup, patterns
from templates_app.languages.parsing import Document, Node, start
from templates_app.languages.source import InvalidTemplate, RenderFailed

_MAX_CACHED_LITERAL = 500


class Lowering:
    def __init__(self, text: str, *, html: bool) -> None:
        self.document = Document(text)
        self.html = html
        self._numbers = count()

    def unique(self, stem: str) -> str:
        return f"{stem}_{next(self._numbers)}"

    def refusal(self, message: str, node: Node | Token) -> InvalidTemplate:
        return self.document.refusal(message, start(node))

    def literal(self, text: str) -> nodes.Expr:
        """A string that the template's author wrote, and so is not data to be escaped."""
        if not self.html or escape(text) is text:
            return nodes.Const(text)
        return tree.call(markup.trusted_literal if len(text) < _MAX_CACHED_LITERAL else markup.trusted, text)

    def check_pattern(self, pattern: nodes.Expr, node: Node) -> None:
        """A regular expression that is written out is refused on save, not when a message needs it."""
        if (source := constant_text(pattern)) is not None:
            try:
                patterns.compile_pattern(source)
            except RenderFailed as error:
                raise self.refusal(str(error), node) from None


def constant_text(expression: nodes.Node) -> str | None:
    match expression:
        case nodes.Const(value=str(text)):
            return text
        case nodes.Call(node=nodes.ImportedName(importname=name), args=[inner]) if ".markup.trusted" in name:
            return constant_text(inner)
    return None
