"""Finds the data that a template reads, and the part of it without which the template makes no sense.

A name is required when every way through the template uses it with no default. So a name that is only tested, or used
in only some branches, is optional.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from jinja2 import nodes

from templates_app.languages import tree as forms

Names = frozenset[str]
_NONE: Names = frozenset()
_IMPLICIT = frozenset({"self", "super", "loop", "caller", "varargs", "kwargs"})
_LENIENT_COMPARISONS = {"eq", "ne", "in", "notin"}


class _Summary(NamedTuple):
    read: Names = _NONE
    required: Names = _NONE
    assigned: Names = _NONE


def find_variables(trees: Mapping[str, nodes.Template], root: str) -> tuple[Names, Names]:
    """All the names that the template may read, and the required ones."""
    finder = _Finder(trees)
    required = finder.template(root, set())
    # A library's macros are called through its namespace, which is not followed.
    for name, definition in list(finder.functions.items()):
        if id(definition) not in finder.summaries:
            finder.function(name, set(finder.maybe_assigned))
    return frozenset(finder.read), required


class _Finder:
    """Each method returns the names that its node requires. `bound` holds the names that the template has set."""

    def __init__(self, trees: Mapping[str, nodes.Template]) -> None:
        self.trees = trees
        self.read: set[str] = set()
        self.maybe_assigned: set[str] = set()
        self.summaries: dict[int, _Summary] = {}
        self.macros: dict[str, Names] = {}
        # Jinja's blocks, from the template's own to its outermost layout's.
        self.blocks: dict[str, list[nodes.Block]] = {}
        # The generated functions and locals of Java templates, each under its template's name and its own.
        self.current = ""
        self.functions: dict[tuple[str, str], nodes.CallBlock] = {}
        self.stored_functions: dict[str, tuple[str, str]] = {}
        self.held: dict[tuple[str, str], Names] = {}

    def _once(self, node: nodes.Node, analyse: Callable[[set[str]], Names], bound: set[str]) -> Names:
        """What can be run from many places, or from itself, is analysed once and apart from them."""
        if id(node) not in self.summaries:
            self.summaries[id(node)] = _Summary()
            outer, self.read, assigned = self.read, set(), set[str]()
            required = analyse(assigned)
            self.summaries[id(node)] = _Summary(frozenset(self.read), required, frozenset(assigned))
            self.read = outer
        summary = self.summaries[id(node)]
        self.read |= summary.read - bound
        required = summary.required - bound
        bound |= summary.assigned
        return required

    def template(self, name: str, bound: set[str]) -> Names:
        outer = self.blocks, self.current
        self.blocks, self.current = {}, name
        required = self._once(self.trees[name], lambda own: self._with_layouts(self.trees[name], own), bound)
        self.blocks, self.current = outer
        return required

    def _with_layouts(self, tree: nodes.Template, bound: set[str]) -> Names:
        for block in tree.find_all(nodes.Block):
            self.blocks.setdefault(block.name, []).append(block)
        for index, node in enumerate(tree.body):
            if isinstance(node, nodes.Extends):
                silent = [rest for rest in tree.body[index + 1 :] if not isinstance(rest, nodes.Output | nodes.Block)]
                own = self.all([*tree.body[:index], *silent], bound)
                return own | self._with_layouts(self.trees[node.template.as_const()], bound)
        return self.all(tree.body, bound)

    def block(self, name: str, bound: set[str], depth: int = 0) -> Names:
        def analyse(own: set[str]) -> Names:
            calls_super = any(used.name == "super" for used in block.find_all(nodes.Name))
            return (self.block(name, own, depth + 1) if calls_super else _NONE) | self.all(block.body, own)

        if depth >= len(self.blocks.get(name, ())):
            return _NONE
        block = self.blocks[name][depth]
        return self._once(block, analyse, set(bound))

    def function(self, name: tuple[str, str], bound: set[str]) -> Names:
        """A Java macro or block sees the variables of the place where it is run."""
        outer, self.current = self.current, name[0]
        required = self._once(self.functions[name], lambda own: self.all(self.functions[name].body, own), set(bound))
        self.current = outer
        return required

    def all(self, children: Iterable[nodes.Node], bound: set[str]) -> Names:
        required: set[str] = set()
        for child in children:
            required |= self.visit(child, bound)
        return frozenset(required)

    def optional(self, children: Iterable[nodes.Node], bound: set[str]) -> Names:
        self.all(children, set(bound))
        return _NONE

    def visit(self, node: nodes.Node, bound: set[str]) -> Names:
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        return method(node, bound) if method else self.all(node.iter_child_nodes(), bound)

    def test(self, node: nodes.Node, bound: set[str]) -> Names:
        """A condition asks about its names rather than uses them, unless it computes with them."""
        match node:
            case nodes.Name() | nodes.Getattr() | nodes.Getitem() | nodes.Test() | nodes.Filter():
                return self.optional([node], bound)
            case nodes.Compare(ops=ops) if all(op.op in _LENIENT_COMPARISONS for op in ops):
                return self.optional([node], bound)
            case nodes.Not():
                return self.test(node.node, bound)
            case nodes.And() | nodes.Or():
                return self.test(node.left, bound) | self.optional([node.right], bound)
        return self.visit(node, bound)

    def use(self, name: str, bound: set[str]) -> Names:
        if name in bound or name.startswith("#"):
            return _NONE
        self.read.add(name)
        return _NONE if name in self.maybe_assigned else frozenset({name})

    def _name(self, node: nodes.Name, bound: set[str]) -> Names:
        if node.ctx == "load":
            return _NONE if node.name in _IMPLICIT else self.use(node.name, bound)
        bound.add(node.name)
        return _NONE

    def _assign(self, node: nodes.Assign, bound: set[str]) -> Names:
        if not isinstance(node.target, nodes.Getitem):
            required = self.all([node.node, node.target], bound)
            if isinstance(node.target, nodes.InternalName):
                self.held[self.current, node.target.name] = required
            return required
        name = node.target.arg.as_const()
        required = _NONE
        match node.node:
            case nodes.Call(args=[nodes.InternalName(name=body), *_]) if (self.current, body) in self.functions:
                self.stored_functions[name] = self.current, body
            case _:
                required = self.visit(node.node, bound)
        if name not in bound:
            bound.add(name)
            self.maybe_assigned.add(name)
        return required

    def _getitem(self, node: nodes.Getitem, bound: set[str]) -> Names:
        if not isinstance(node.node, nodes.InternalName):
            return self.all(node.iter_child_nodes(), bound)
        name = node.arg.as_const()
        if name in self.stored_functions:
            return self.function(self.stored_functions[name], bound)
        return self.use(name, bound)

    def _internalname(self, node: nodes.InternalName, bound: set[str]) -> Names:
        name = self.current, node.name
        return self.function(name, bound) if name in self.functions else self.held.get(name, _NONE)

    def _assignblock(self, node: nodes.AssignBlock, bound: set[str]) -> Names:
        return self.all(node.iter_child_nodes(exclude=("target",)), set(bound)) | self.visit(node.target, bound)

    def _with(self, node: nodes.With, bound: set[str]) -> Names:
        return self.all([*node.values, *node.targets, *node.body], set(bound))

    def _if(self, node: nodes.If, bound: set[str]) -> Names:
        if node.test == nodes.Const(False) and not node.elif_:
            return self.all(node.else_, bound)
        required = self.test(node.test, bound)
        self.optional([branch.test for branch in node.elif_], bound)
        bodies = [node.body, *(branch.body for branch in node.elif_), node.else_]
        scopes = [set(bound) for _ in bodies]
        in_each = [self.all(body, scope) for body, scope in zip(bodies, scopes, strict=True)]
        everywhere = set.intersection(*scopes)
        # "If it is not given, set it" is a default too.
        self.maybe_assigned |= set.union(*scopes) - everywhere
        bound |= everywhere
        return required | frozenset.intersection(*in_each)

    def _condexpr(self, node: nodes.CondExpr, bound: set[str]) -> Names:
        otherwise = self.visit(node.expr2, bound) if node.expr2 else _NONE
        return self.test(node.test, bound) | (self.visit(node.expr1, bound) & otherwise)

    def _and(self, node: nodes.And | nodes.Or, bound: set[str]) -> Names:
        return self.test(node, bound)

    _or = _and

    def _for(self, node: nodes.For, bound: set[str]) -> Names:
        inner = set(bound)
        required = self.all([node.iter, node.target], inner)
        self.optional([*node.else_, *([node.test] if node.test else [])], inner)
        body = self.all(node.body, inner)
        # A loop over something optional is itself a guard.
        is_certain = required or isinstance(node.iter, nodes.Const)
        return required | body if is_certain and not node.test else required

    def _filter(self, node: nodes.Filter, bound: set[str]) -> Names:
        if node.name in ("default", "d"):
            return self.optional(node.iter_child_nodes(), bound)
        return self.all(node.iter_child_nodes(), bound)

    def _test(self, node: nodes.Test, bound: set[str]) -> Names:
        return self.optional(node.iter_child_nodes(), bound)

    def _macro(self, node: nodes.Macro, bound: set[str]) -> Names:
        bound.add(node.name)
        inner = bound | {argument.name for argument in node.args}
        self.optional(node.defaults, inner)
        self.macros[node.name] = self.all(node.body, inner)
        return _NONE

    def _callblock(self, node: nodes.CallBlock, bound: set[str]) -> Names:
        if isinstance(node.call.node, nodes.InternalName):
            self.functions[self.current, node.call.node.name] = node
            return _NONE
        return self.visit(node.call, bound) | self.all([*node.args, *node.defaults, *node.body], set(bound))

    def _call(self, node: nodes.Call, bound: set[str]) -> Names:
        match node:
            case nodes.Call(node=nodes.InternalName(name=forms.OPTIONAL)):
                return self.optional(node.args, bound)
            case nodes.Call(node=nodes.InternalName(name=forms.BINDS)):
                bound.update(name.as_const() for name in node.args)
            case nodes.Call(args=[nodes.Include(template=partial), *_]):
                # A Java partial shares its variables with the template that includes it.
                return self.template(partial.as_const(), bound)
        arguments = self.all(node.iter_child_nodes(exclude=("node",)), bound)
        match node.node:
            case nodes.Name(name=name):
                # Data is JSON and cannot be called, so this is a macro or a global.
                return arguments | (self.macros.get(name, _NONE) - bound)
            case nodes.Getattr(node=nodes.Name(name="self"), attr=name):
                return self.block(name, bound)
            case nodes.InternalName(name=forms.BLOCK):
                return self.block(node.args[1].as_const(), bound)
        return arguments | self.visit(node.node, bound)

    def _block(self, node: nodes.Block, bound: set[str]) -> Names:
        return self.block(node.name, bound)

    def _include(self, node: nodes.Include, bound: set[str]) -> Names:
        return self.template(node.template.as_const(), set(bound)) if node.with_context else _NONE

    def _import(self, node: nodes.Import | nodes.FromImport, bound: set[str]) -> Names:
        required = self.template(node.template.as_const(), set(bound)) if node.with_context else _NONE
        names = [node.target] if isinstance(node, nodes.Import) else node.names
        bound.update(name if isinstance(name, str) else name[1] for name in names)
        return required

    _fromimport = _import
