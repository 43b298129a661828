"""Translates Velocity's references and expressions."""

import re
from typing import Any

from jinja2 import nodes

from templates_app.languages import tree
from templates_app.languages.java.lowering import Lowering, constant_text
from templates_app.languages.tree import call
from templates_app.languages.velocity import dispatch, values
from templates_app.languages.velocity.collection_methods import CHANGING
from templates_app.languages.velocity.scalar_methods import unsupported_specifier

_TAKE_PATTERNS = {"matches", "replaceAll", "replaceFirst", "split"}


def lazy(value: nodes.Expr) -> nodes.Expr:
    return call(tree.LAMBDA, value)


class Expressions(Lowering):
    def interpolated(self, text: str, node: Any) -> nodes.Expr:
        """A string in double quotes is a template in turn."""
        raise NotImplementedError

    def condition(self, node: Any) -> nodes.Expr:
        """Null, false, zero and whatever is empty are false, in Velocity as in Python."""
        if node.data in ("group", "negative"):
            return self.condition(node.children[0])
        value = self.value(node)
        # Velocity does not evaluate these as conditions at all.
        return nodes.Const(False) if node.data in ("arithmetic", "range") else tree.optional(value)

    def path(self, name: str, steps: list[Any]) -> nodes.Expr:
        value: nodes.Expr = tree.variable(str(name))
        for step in steps:
            key, *arguments = step.children
            if step.data == "alternative":
                value = nodes.Or(tree.optional(value), self.value(key))
            elif step.data == "index":
                value = call(dispatch.get_index, value, lazy(self.value(arguments[0])))
            elif step.data == "method":
                value = self._invocation(value, key, list(map(self.value, arguments)))
            elif key in ("class", "Class"):
                raise self.refusal("the property class is not supported; for a key, write ['class']", step)
            else:
                value = call(dispatch.get_property, value, str(key))
        return value

    def _invocation(self, receiver: nodes.Expr, name: Any, arguments: list[nodes.Expr]) -> nodes.Expr:
        if not dispatch.takes(str(name), len(arguments)):
            raise self.refusal(f"the method {name[:40]} is not supported, or not with these arguments", name)
        if name in _TAKE_PATTERNS and arguments:
            self.check_pattern(arguments[0], name)
        if name == "format" and (specifier := unsupported_specifier(constant_text(arguments[0]) or "")):
            raise self.refusal(f"the format {specifier} is not supported", name)
        given = [lazy(call(values.new_list, *arguments))] if arguments else []
        return call(dispatch.invoke_changing if name in CHANGING else dispatch.invoke, receiver, str(name), *given)

    def _reference(self, node: Any, name: str, *rest: Any) -> nodes.Expr:
        value = self.path(name, list(rest[:-1]))
        # Velocity has no null, so templates write $null and count on nobody setting it.
        return tree.optional(value) if name == "null" or self.document.source(node).startswith("$!") else value

    def _word(self, node: Any, word: str) -> nodes.Expr:
        if word != "null":
            raise self.refusal(f"unexpected {word[:40]!r}: a string needs quotes, and a variable needs $", node)
        return nodes.Const(None)

    def _string(self, node: Any, source: str) -> nodes.Expr:
        quote, text = source[0], source[1:-1]
        if quote == '"':
            if re.search(r"\\u(?![0-9a-fA-F]{4})", text):
                raise self.refusal(r"\u needs four hexadecimal digits", node)
            text = re.sub(r"\\u(....)", lambda code: chr(int(code[1], 16)), text)
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = text.replace(quote * 2, quote)
        return self.interpolated(text, node) if quote == '"' and re.search("[$#]", text) else self.literal(text)

    def _float(self, _: Any, digits: str) -> nodes.Expr:
        return call(float, str(digits))

    def _range(self, _: Any, first: Any, last: Any) -> nodes.Expr:
        return call(values.new_range, self.value(first), self.value(last))

    def _list(self, _: Any, *items: Any) -> nodes.Expr:
        return call(values.new_list, *map(self.value, items))

    def _map(self, _: Any, *keys_and_values: Any) -> nodes.Expr:
        return call(values.new_map, *map(self.value, keys_and_values))

    def _either(self, _: Any, left: Any, right: Any) -> nodes.Expr:
        return call("bool", nodes.Or(self.condition(left), self.condition(right)))

    def _both(self, _: Any, left: Any, right: Any) -> nodes.Expr:
        return call("bool", nodes.And(self.condition(left), self.condition(right)))

    def _negation(self, _: Any, operand: Any) -> nodes.Expr:
        return nodes.Not(self.condition(operand))

    def _negative(self, _: Any, operand: Any) -> nodes.Expr:
        return call(values.negative, self.value(operand))

    def _comparison(self, _: Any, left: Any, symbol: str, right: Any) -> nodes.Expr:
        operands = self.value(left), self.value(right)
        if symbol not in ("==", "!="):
            return call(values.ordered, str(symbol), *operands)
        equal = tree.optional(call(values.equal, *operands))
        return equal if symbol == "==" else nodes.Not(equal)

    def _arithmetic(self, _: Any, left: Any, symbol: str, right: Any) -> nodes.Expr:
        operands = self.value(left), self.value(right)
        if symbol != "+":
            return call(values.calculate, str(symbol), *operands)
        spellings = (self.document.source(side) if side.data == "reference" else None for side in (left, right))
        return call(values.add, *operands, *spellings)
