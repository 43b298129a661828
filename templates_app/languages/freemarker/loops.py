"""Translates #list and #switch, the directives that #break may leave."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jinja2 import nodes

from templates_app.languages import tree
from templates_app.languages.freemarker import operators, runtime
from templates_app.languages.freemarker.expressions import Expressions, Local, plain_name
from templates_app.languages.java.lowering import Body
from templates_app.languages.tree import call, internal


class Loops(Expressions):
    def __init__(self, text: str, *, html: bool) -> None:
        super().__init__(text, html=html)
        # The enclosing #list tags, and the tags that #break may leave. Neither reaches into a Python function.
        self.lists: list[Local] = []
        self.breakable: list[str] = []

    @contextmanager
    def _with(self, **state: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        yield
        vars(self).update(before)

    def _do_list(self, node: Any, source: Any, names: Any, content: Any, otherwise: Any) -> Body:
        listing = Local("", internal(""), self.unique("index"), self.unique("items"))
        loops = [names] if names else [items.children[0] for items in _own_items(content)]
        if not loops:
            raise self.refusal("#list needs `as` or an #items inside it", node)
        convert = runtime.entries if len(loops[0].children) > 1 else runtime.listed
        items = call(convert, self.required(source))
        with self._with(lists=[*self.lists, listing]):
            body = self._do_items(node, names, content) if names else self.body(content)
        if otherwise or not names:
            empty = self.body(otherwise.children[0]) if otherwise else []
            body = [tree.when(internal(listing.items), tree.placed(body, self.place(node)), empty)]
        return [nodes.Assign(internal(listing.items), items), *body]

    def _do_foreach(self, node: Any, name: Any, source: Any, content: Any) -> Body:
        return self._do_list(node, source, type(node)("names", [name]), content, None)

    def _do_items(self, node: Any, names: Any, content: Any) -> Body:
        if not self.lists or self.lists[-1].name or len(names.children) > 2:
            raise self.refusal("#items belongs in a #list without `as`, and a loop has one or two variables", node)
        own = [self.lists[-1]._replace(name=plain_name(n), value=internal(self.unique("item"))) for n in names.children]
        with self._with(
            locals=self.locals + own, lists=[*self.lists[:-1], own[0]], breakable=[*self.breakable, "list"]
        ):
            body = self.body(content)
        item = own[0].value if len(own) == 1 else nodes.Tuple([local.value for local in own], "store")
        target = nodes.Tuple([internal(own[0].position), item], "store")
        return [tree.loop(target, call("enumerate", internal(own[0].items)), body)]

    def _do_sep(self, node: Any, content: Any) -> Body:
        if not self.lists or not self.lists[-1].name:
            raise self.refusal("#sep belongs inside the loop of a #list", node)
        listing = self.lists[-1]
        return [
            tree.when(call(runtime.has_next, internal(listing.position), internal(listing.items)), self.body(content))
        ]

    def _do_break(self, node: Any) -> Body:
        if not (self.breakable if node.data == "break" else "list" in self.breakable):
            raise self.refusal(f"#{node.data} belongs directly inside a #list or #switch, not in a nested body", node)
        return [nodes.Break() if node.data == "break" else nodes.Continue()]

    _do_continue = _do_break

    def _do_switch(self, node: Any, subject: Any, before: Any, *cases: Any) -> Body:
        """A loop of one turn, for #break to leave. Once a case matches, the rest follow until then."""
        defaults = [case for case in cases if len(case.children) == 1]
        is_blank = all(part.data == "comment" or not self.document.source(part).strip() for part in before.children)
        if len(defaults) > 1 or not is_blank:
            raise self.refusal("#switch holds only #case tags and one #default", node)
        value, chosen = internal(self.unique("value")), internal(self.unique("chosen"))
        tests = [self._case_test(*case.children[:-1]) for case in cases]
        first = call(operators.first_case, value, *tests)
        body: Body = []
        with self._with(breakable=[*self.breakable, "switch"]):
            for position, (case, test) in enumerate(zip(cases, tests, strict=True)):
                body.append(
                    tree.when(call(operators.reaches, chosen, position, not test), self.body(case.children[-1]))
                )
        once = tree.loop(internal("_"), nodes.Const((0,)), tree.placed(body, self.place(node)))
        return [nodes.Assign(value, self.required(subject)), nodes.Assign(chosen, first), once]

    def _case_test(self, expression: Any = None) -> nodes.Expr | None:
        return tree.optional(call(tree.LAMBDA, self.required(expression))) if expression else None


def _own_items(node: Any) -> Iterator[Any]:
    for child in getattr(node, "children", ()):
        kind = getattr(child, "data", None)
        if kind == "items":
            yield child
        elif kind not in ("list", "foreach"):
            yield from _own_items(child)
