"""Translates Velocity's directives."""

import re
from pathlib import Path
from typing import Any

from jinja2 import nodes

from templates_app.languages import tree
from templates_app.languages.java import markup
from templates_app.languages.java.lowering import Body, constant_text
from templates_app.languages.java.scope import include
from templates_app.languages.parsing import Document, Grammar, start
from templates_app.languages.tree import call, internal
from templates_app.languages.velocity import dispatch, runtime, values
from templates_app.languages.velocity.expressions import Expressions, lazy
from templates_app.languages.velocity.scanner import COLOUR, Scanner

_GRAMMAR = Grammar(Path(__file__).with_name("grammar.lark"))
_CHANGING = [call(change).node for change in (dispatch.invoke_changing, dispatch.set_index, dispatch.set_property)]


def parse(text: str, *, html: bool, is_partial: bool) -> nodes.Template:
    return Directives(text, html=html, is_partial=is_partial).template()


def changes_data(template: nodes.Template) -> bool:
    return any(name in _CHANGING for name in template.find_all(nodes.ImportedName))


class Directives(Expressions):
    def __init__(self, text: str, *, html: bool, is_partial: bool) -> None:
        super().__init__(text, html=html)
        self.content = self._parsed()
        self.definitions: Body = []
        self.macros = {str(macro.children[0]): self._lenient(macro) for macro in self.content.find_data("macro")}
        # Only a template that stands alone knows on save whether `#fff` is a macro or a colour.
        self.shares_macros = is_partial or any(self.content.find_data("parse"))
        # What a #break here would leave: "foreach", "body" (a macro, block or template) or "string".
        self.innermost = "body"

    def _parsed(self) -> Any:
        return _GRAMMAR.parse(self.document, Scanner(self.document)).children[0]

    def _lenient(self, macro: Any) -> set[int]:
        """The positions of the parameters that the macro tests or silences, and so can do without."""
        _, *parameters, content = macro.children
        tested = [each for branch in content.find_data("branch") for each in branch.children[0].find_data("reference")]
        silenced = [
            each
            for each in content.find_data("reference")
            if self.document.text.startswith("$!", start(each)) or any(each.find_data("alternative"))
        ]
        names = {reference.children[0] for reference in (*tested, *silenced)}
        return {index for index, each in enumerate(parameters) if each.children[0].children[0] in names}

    def template(self) -> nodes.Template:
        body = self.body(self.content)
        opening = nodes.Assign(tree.scope(), call(runtime.open_scope, nodes.ContextReference()))
        return nodes.Template(tree.placed([opening, *self.definitions, *body], 1))

    def _within(self, innermost: str, content: Any) -> Body:
        outer, self.innermost = self.innermost, innermost
        body = self.body(content)
        self.innermost = outer
        return body

    def _function(self, body: Body) -> nodes.InternalName:
        name = self.unique("body")
        self.definitions.append(tree.function(name, (), body))
        return internal(name)

    def interpolated(self, text: str, node: Any) -> nodes.Expr:
        outer, self.document = self.document, Document(text, self.document, start(node))
        body = self._within("string", self._parsed())
        self.document = outer
        parts = [part for statement in body if isinstance(statement, nodes.Output) for part in statement.nodes]
        if len(parts) == len(body) and all(isinstance(part, nodes.TemplateData) for part in parts):
            return self.literal("".join(part.data for part in parts))  # type: ignore[attr-defined]
        return call(markup.capture, call(self._function(body).name), self.html)

    def _do_output(self, _: Any, slashes: str | None, reference: Any) -> Body:
        """Backslashes escape a reference, and each other, only when it is not null."""
        value, spelling = self.value(reference), self.document.source(reference)
        count = len(slashes or "")
        halved = "\\" * (count // 2)
        if count % 2:
            is_null = nodes.Compare(tree.optional(value), [nodes.Operand("eq", nodes.Const(None))])
            escaped = nodes.CondExpr(is_null, nodes.Const(f"{halved}\\{spelling}"), nodes.Const(halved + spelling))
            return [tree.write(escaped)]
        when_null = halved + ("" if spelling.startswith("$!") else spelling)
        shown = tree.write(call(runtime.show_html if self.html else runtime.show, value, when_null))
        return [tree.text(halved), shown] if halved else [shown]

    def _do_set(self, node: Any, target: Any, expression: Any) -> Body:
        name, *steps, _ = target.children
        value = self.value(expression)
        if not steps:
            return [nodes.Assign(tree.variable(str(name)), value)]
        holder, key = self.path(name, steps[:-1]), steps[-1].children[-1]
        if steps[-1].data == "index":
            return [nodes.ExprStmt(call(dispatch.set_index, value, holder, lazy(self.value(key))))]
        if steps[-1].data != "property":
            raise self.refusal("#set assigns to a variable, a property or an index", node)
        return [nodes.ExprStmt(call(dispatch.set_property, value, holder, str(key)))]

    def _plain_name(self, reference: Any, directive: str) -> str:
        if reference.data != "reference" or len(reference.children) > 2:
            raise self.refusal(f"{directive} needs a plain variable here, such as $item", reference)
        return str(reference.children[0])

    def _do_foreach(self, node: Any, arguments: Any, content: Any, otherwise: Any) -> Body:
        if len(arguments.children) != 3 or arguments.children[1].data != "word":
            raise self.refusal("#foreach is written as #foreach($item in $items)", node)
        name = self._plain_name(arguments.children[0], "#foreach")
        items = internal(self.unique("items"))
        source = nodes.Assign(items, call(runtime.iterable, self.value(arguments.children[2])))
        body = [tree.binds(name, "foreach"), *self._within("foreach", content)]
        loop = tree.loop(internal("_"), call(runtime.each, items, tree.scope(), name), body)
        if not otherwise:
            return [source, loop]
        looping = tree.placed([loop], self.place(node))
        return [source, tree.when(items, looping, self.body(otherwise.children[0]))]

    def _do_break(self, node: Any, arguments: Any) -> Body:
        target = "".join(self.document.source(argument) for argument in arguments.children) if arguments else ""
        if self.innermost == "foreach" and target in ("", "$foreach", "${foreach}"):
            return [nodes.Break()]
        if target or self.innermost == "string":
            raise self.refusal("#break is supported only for the innermost loop, macro or template", node)
        return [nodes.ExprStmt(internal("return"))]

    def _do_stop(self, *_: Any) -> Body:
        return [nodes.ExprStmt(call(runtime.stop))]

    def _do_define(self, node: Any, arguments: Any, content: Any) -> Body:
        if len(arguments.children) != 1:
            raise self.refusal("#define is written as #define($name)", node)
        block = call(values.Block, self._function(self._within("body", content)), self.html)
        return [nodes.Assign(tree.variable(self._plain_name(arguments.children[0], "#define")), block)]

    def _do_macro(self, node: Any, name: str, *rest: Any) -> Body:
        *parameters, content = (each if each.data == "content" else each.children for each in rest)
        if name not in self.macros:
            raise self.refusal("#macro is not supported inside a string", node)
        if re.fullmatch(COLOUR, name):
            raise self.refusal(f"#{name} is a colour, and cannot be the name of a macro", node)
        names = tuple(self._plain_name(reference, "#macro") for reference, _ in parameters)
        defaults = [default and lazy(self.value(default)) for _, default in parameters]
        body = self._function([tree.binds(*names, "bodyContent"), *self._within("body", content)])
        macro = call(runtime.define_macro, body, tree.scope(), f"#{name}", names, *defaults)
        # Macros exist from the start of the template, wherever they are written.
        self.definitions.append(nodes.Assign(tree.variable(f"#{name}"), macro))
        return []

    def _invoke(self, name: str, arguments: Any, unknown: str | None, block: nodes.Expr | None) -> Body:
        given = [lazy(self.value(argument)) for argument in (arguments.children if arguments else ())]
        given = [
            tree.optional(each) if index in self.macros.get(name, ()) else each for index, each in enumerate(given)
        ]
        macro = tree.variable(f"#{name}")
        return [tree.stream(call(runtime.call_macro, macro, tree.scope(), unknown, block, *given))]

    def _do_call(self, node: Any, token: str, arguments: Any, _end: Any) -> Body:
        name, spelling = token[1:], self.document.source(node)
        has_words = arguments and any(argument.data == "word" for argument in arguments.children)
        if name not in self.macros and (has_words or not self.shares_macros):
            return [tree.text(spelling)]
        return self._invoke(name, arguments, spelling, None)

    def _do_block_call(self, node: Any, token: str, arguments: Any, content: Any) -> Body:
        if token[2:] not in self.macros and not self.shares_macros:
            raise self.refusal(f"the block macro {token[:40]} is not defined", node)
        block = call(values.Block, self._function(self._within("body", content)), self.html)
        return self._invoke(token[2:], arguments, None, block)

    def _partials(self, node: Any, arguments: Any, *, parsed: bool) -> list[nodes.Include]:
        names = [constant_text(self.value(argument)) for argument in arguments.children]
        if not names or (parsed and len(names) > 1) or None in names:
            raise self.refusal("the name of a layout or partial must be written out, not computed", node)
        return [tree.partial(name or "", self.place(node), parsed=parsed) for name in names]

    def _do_parse(self, node: Any, arguments: Any) -> Body:
        (template,) = self._partials(node, arguments, parsed=True)
        return [tree.stream(call(runtime.parse_partial, template, tree.scope()))]

    def _do_include(self, node: Any, arguments: Any) -> Body:
        templates = self._partials(node, arguments, parsed=False)
        return [tree.stream(call(include, template, tree.scope())) for template in templates]
