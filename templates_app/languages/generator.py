"""Turns a template's tree into Python as Jinja does, adding the checks that hold the render limits."""

# ruff: noqa: N802 - Jinja names its visitors after the node classes.

from collections.abc import Iterable
from typing import Any, TypeVar

from jinja2 import Undefined, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from markupsafe import Markup

from templates_app.languages import limits
from templates_app.languages.escaping import escape
from templates_app.languages.source import RenderFailed

T = TypeVar("T")

# `STREAM(parts)` as a statement writes out each part. Like every internal name, it has no spelling in Jinja's syntax.
STREAM = "stream"
BLOCK = "block_parts"


def internal(name: str) -> nodes.InternalName:
    node = object.__new__(nodes.InternalName)
    nodes.Node.__init__(node, name)
    return node


def internal_call(name: str, *arguments: nodes.Expr, place: int = 1) -> nodes.Call:
    return nodes.Call(internal(name), list(arguments), [], None, None, lineno=place)


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None or isinstance(value, Undefined):
        return ""
    if callable(value):
        raise RenderFailed("a macro or function is printed instead of called")
    return str(value) if isinstance(value, int | float) else limits.built(str(value))


def as_html(value: Any) -> str:
    if type(value) is str:
        return escape(value)
    if isinstance(value, str) and hasattr(value, "__html__"):
        return str(value.__html__())
    return escape(as_text(value))


def join_text(*values: Any) -> str:
    return limits.built(limits.collect(map(as_text, values)))


def join_html(*values: Any) -> str:
    if any(isinstance(value, Markup) for value in values):
        return Markup(limits.built(limits.collect(map(as_html, values))))
    return join_text(*values)


def block_parts(context: Context, name: str) -> Iterable[str]:
    return context.blocks[name][0](context)


def ticked(value: T) -> T:
    limits.tick()
    return value


class Generator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        self.writeline(f"from {__name__} import as_html, as_text, block_parts, join_html, join_text, ticked")
        self.writeline(f"from {limits.__name__} import Buffer, built, tick")
        super().visit_Template(node, frame)

    def buffer(self, frame: Frame) -> None:
        frame.buffer = self.temporary_identifier()
        self.writeline(f"{frame.buffer} = Buffer()")

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        if frame.require_output_check:
            return
        for child in node.nodes:
            self.start_write(frame, child)
            if isinstance(child, nodes.TemplateData):
                self.write(repr(child.data))
            else:
                self._wrap("as_html" if frame.eval_ctx.autoescape else "as_text", child, frame)
            self.end_write(frame)

    def visit_ExprStmt(self, node: nodes.ExprStmt, frame: Frame) -> None:
        match node.node:
            case nodes.Call(node=nodes.InternalName(name=name), args=[parts]) if name == STREAM:
                self.writeline("yield from ", node)
                self.visit(parts, frame)
            case _:
                super().visit_ExprStmt(node, frame)

    def visit_For(self, node: nodes.For, frame: Frame) -> None:
        tick = nodes.ExprStmt(internal_call("tick"), lineno=node.lineno)
        test = node.test and internal_call("ticked", node.test, place=node.lineno)
        body = [tick, *node.body]
        loop = nodes.For(node.target, node.iter, body, node.else_, test, node.recursive, lineno=node.lineno)
        super().visit_For(loop, frame)

    def visit_Block(self, node: nodes.Block, frame: Frame) -> None:
        self.writeline("tick()", node)
        super().visit_Block(node, frame)

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        if isinstance(node.node, nodes.InternalName | nodes.ImportedName):
            self.visit(node.node, frame)
            self._arguments(node.args, frame)
        elif isinstance(node.node, nodes.Getattr):
            self.write("environment.call_method(context, ")
            self.visit(node.node.node, frame)
            self.write(f", {node.node.attr!r}")
            self.signature(node, frame, {"caller": "caller"} if forward_caller else None)
            self.write(")")
        else:
            super().visit_Call(node, frame, forward_caller=forward_caller)

    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:
        self.write("join_html" if frame.eval_ctx.autoescape else "join_text")
        self._arguments(node.nodes, frame)

    def visit_Compare(self, node: nodes.Compare, frame: Frame) -> None:
        # Comparing or searching two long values is slow, and a template can do it thousands of times without a loop.
        quick = all(isinstance(op.expr, nodes.Const) for op in node.ops)
        self.write("(" if quick else "ticked(")
        super().visit_Compare(node, frame)
        self.write(")")

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        self.write("built(" if isinstance(node.arg, nodes.Slice) else "(")
        super().visit_Getitem(node, frame)
        self.write(")")

    def visit_List(self, node: nodes.List, frame: Frame) -> None:
        self.write("built(")
        super().visit_List(node, frame)
        self.write(")")

    def visit_Dict(self, node: nodes.Dict, frame: Frame) -> None:
        self.write("built(")
        super().visit_Dict(node, frame)
        self.write(")")

    def visit_Tuple(self, node: nodes.Tuple, frame: Frame) -> None:
        self.write("built(" if node.ctx == "load" else "(")
        super().visit_Tuple(node, frame)
        self.write(")")

    def _wrap(self, function: str, node: nodes.Node, frame: Frame) -> None:
        self.write(function)
        self._arguments([node], frame)

    def _arguments(self, arguments: Iterable[nodes.Node], frame: Frame) -> None:
        self.write("(")
        for argument in arguments:
            self.visit(argument, frame)
            self.write(", ")
        self.write(")")
