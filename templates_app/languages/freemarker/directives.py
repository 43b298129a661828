"""Translates FreeMarker's directives."""

import re
from typing import Any

from jinja2 import nodes

from templates_app.languages import tree
from templates_app.languages.freemarker import formats, operators, runtime
from templates_app.languages.freemarker.expressions import ARITHMETIC, GRAMMAR, Local, plain_name, snake_case
from templates_app.languages.freemarker.loops import Loops
from templates_app.languages.freemarker.scanner import Scanner
from templates_app.languages.freemarker.whitespace import strip_whitespace
from templates_app.languages.java import markup
from templates_app.languages.java.lowering import Body, constant_text
from templates_app.languages.java.strings import in_hash_order
from templates_app.languages.parsing import start
from templates_app.languages.tree import call, internal

_ESCAPING_FORMATS = {"HTML": True, "XHTML": True, "plainText": False, "undefined": False}


def parse(text: str, *, html: bool, is_partial: bool) -> nodes.Template:
    return Directives(text, html=html).template(is_partial=is_partial)


class Directives(Loops):
    def __init__(self, text: str, *, html: bool) -> None:
        super().__init__(text, html=html)
        self.definitions: Body = []
        self.defined: set[str] = set()
        self.includes = False
        self.definer = ""
        self.escapes: list[tuple[str, Any]] = []
        self.unescaped = False

    def template(self, *, is_partial: bool) -> nodes.Template:
        *header, content = GRAMMAR.parse(self.document, Scanner(self.document)).children
        options = self._options(header[0].children if header else [], "#ftl")  # type: ignore[union-attr]
        self.auto_escaping = self._is_escaping(options.pop("output_format", "undefined"), header)
        self.auto_escaping &= bool(options.pop("auto_esc", True))
        strip_whitespace(self.document, content, automatic=bool(options.pop("strip_whitespace", True)))  # type: ignore[arg-type]
        if options.get("strip_text") is False:
            del options["strip_text"]
        if unsupported := options.keys() - {"encoding"}:
            raise self.refusal(f"the #ftl parameter {min(unsupported)} is not supported", header[0])
        for macro in content.find_data("macro"):  # type: ignore[union-attr]
            self._note_defaults(*macro.children[1:3])
        body = self.body(content)
        for name, refusal in self.called.items():
            if name not in self.defined and not self.includes and not is_partial:
                raise refusal
        opening = nodes.Assign(tree.scope(), call(runtime.open_scope, nodes.ContextReference()))
        return nodes.Template(tree.placed([opening, *self.definitions, *body], 1))

    def _note_defaults(self, name: Any, parameters: Any) -> None:
        defaulted = self.defaulted[plain_name(name)] = set()
        for position, (parameter, *default) in enumerate(each.children for each in parameters.children):
            if default:
                defaulted |= {position, plain_name(parameter)}

    def _function(self, content: Any, *parameters: str) -> tuple[nodes.CallBlock, str]:
        name = self.unique("body")
        with self._with(breakable=[]):
            return tree.function(name, parameters, self.body(content)), name

    def _options(self, pairs: Any, directive: str) -> dict[str, Any]:
        options = (pair.children for pair in pairs)
        return {snake_case(key): self.constant(value, f"{key} in {directive}") for key, value in options}

    def _is_escaping(self, output_format: Any, where: list[Any]) -> bool:
        if output_format not in _ESCAPING_FORMATS:
            raise self.refusal(f"the output format {output_format} is not supported", where[0])
        return _ESCAPING_FORMATS[output_format]

    def _do_comment(self, *_: Any) -> Body:
        return []

    _do_trim = _do_flush = _do_comment

    def _do_interpolation(self, _: Any, expression: Any) -> Body:
        value = self.value(expression)
        for name, escape in reversed(self.escapes):
            self.document.count(start(expression), len(self.document.source(escape)))
            with self._with(locals=[*self.locals, Local(name, value)]):
                value = self.value(escape)
        if self.unescaped or not (self.auto_escaping or self.html):
            show = runtime.show
        else:
            show = runtime.show_escaped if self.auto_escaping else runtime.show_html
        return [tree.write(call(show, value, self.quoted(expression)))]

    def _do_numeric_interpolation(self, node: Any, operand: Any, digits: str | None) -> Body:
        return [tree.write(self.numeric(node, operand, digits))]

    def _store(self, node: Any, kind: str, name: str, value: nodes.Expr) -> Body:
        self.defined.add(name)
        if kind == "#local" and not self.definer:
            raise self.refusal("#local belongs inside a macro or function", node)
        if kind == "#global":
            return [nodes.ExprStmt(call(runtime.set_global, tree.scope(), name, value)), tree.binds(name)]
        return [nodes.Assign(tree.variable(name, "scope" if kind == "#local" else "scope.own_namespace"), value)]

    def _do_assign(self, node: Any, assigner: Any, *assignments: Any) -> Body:
        kind = str(assigner.children[0])
        body: Body = []
        for key, symbol, *operand in (assignment.children for assignment in assignments):
            name = plain_name(key)
            value = self.required(operand[0]) if operand else nodes.Const(1)
            if symbol != "=":
                old = call(runtime.assigned, tree.scope(), kind, name)
                value = call(ARITHMETIC[symbol[0]], old, value) if operand else call(operators.step, old, str(symbol))
            body += self._store(node, kind, name, value)
        return body

    def _closed(self, opener: Any, closer: Any) -> str:
        kind = str(opener.children[0])
        if closer.children[0] != f"/{kind}":
            raise self.refusal(f"{kind} is closed by {closer.children[0]}", closer)
        return kind

    def _do_capture(self, node: Any, assigner: Any, name: str, content: Any, closer: Any) -> Body:
        definition, function = self._function(content)
        value = call(markup.capture, call(function), self.html or self.auto_escaping)
        return [definition, *self._store(node, self._closed(assigner, closer), plain_name(name), value)]

    def _do_macro(self, node: Any, definer: Any, token: str, parameters: Any, content: Any, closer: Any) -> Body:
        if self.definer:
            raise self.refusal("macros and functions cannot be defined inside each other", node)
        kind, name, function = self._closed(definer, closer), plain_name(token), self.unique("macro")
        listed = [each.children for each in parameters.children if each.data == "parameter"]
        names = tuple(plain_name(parameter[0]) for parameter in listed)
        rest = [plain_name(each.children[0]) for each in parameters.children if each.data == "rest"]
        with self._with(definer=kind, locals=[], lists=[], breakable=[]):
            body: Body = [tree.binds(*names, *rest)]
            for parameter, (_, *default) in zip(names, listed, strict=True):
                missing = call(runtime.fail, f"the parameter {parameter} of {name} is missing or null")
                fill = nodes.Assign(tree.variable(parameter), self.required(default[0]) if default else missing)
                body.append(tree.when(call(runtime.lacks, tree.scope(), parameter), [fill]))
            body = tree.placed(body, self.place(node)) + self.body(content)
        details = name, names, rest[0] if rest else None, kind == "#function"
        macro = call(runtime.Macro, internal(function), internal("scope.own_namespace"), *details)
        # A macro can be called before its definition, and is defined again where that stands.
        store = self._store(node, "#assign", name, macro)
        self.definitions += [tree.function(function, ["scope"], body), *store]
        return store

    def _do_call(self, node: Any, token: str, arguments: Any, names: Any, content: Any = None, end: str = "@") -> Body:
        if str(end) not in ("@", str(token)):
            raise self.refusal(f"{token} is closed by /{end}", node)
        root, *path = map(plain_name, re.split(r"(?<!\\)\.", token[1:]))
        keywords = [pair.children for pair in arguments.children] if arguments.data == "keywords" else []
        if token == "@compress" and content:
            return self._do_compress(node, content, self._options(arguments.children if keywords else [], token))
        self.called.setdefault(root, self.refusal(f"the macro {token} is not defined", node))
        macro = self.named(root)
        for key in path:
            macro = call(operators.member, macro, key, root)
        if keywords:
            named = {plain_name(key): self.passed(token[1:], plain_name(key), value) for key, value in keywords}
            # The order shows when a macro lists its `rest...` parameter.
            given = call(operators.new_hash, *(x for key in in_hash_order(list(named)) for x in (key, named[key])))
        else:
            given = call(operators.new_sequence, *(self.passed(token[1:], *x) for x in enumerate(arguments.children)))
        if not content:
            return [tree.stream(call(runtime.call_macro, macro, given, None))]
        own = [Local(plain_name(name), internal(self.unique("item"))) for name in (names.children if names else ())]
        with self._with(locals=self.locals + own):
            definition, function = self._function(content, *(f"{local.value.name}=None" for local in own), "*_")  # type: ignore[attr-defined]
        return [definition, tree.stream(call(runtime.call_macro, macro, given, internal(function)))]

    def _do_nested(self, node: Any, arguments: Any) -> Body:
        if self.definer != "#macro":
            raise self.refusal("#nested belongs inside a macro", node)
        return [tree.stream(call(runtime.nested, tree.scope(), *map(self.value, arguments.children)))]

    def _do_return(self, node: Any, *result: Any) -> Body:
        if self.definer != ("#function" if result else "#macro"):
            raise self.refusal("#return belongs in a macro, or with a value in a function", node)
        return [nodes.ExprStmt(call(runtime.leave, *map(self.value, result)))]

    def _do_stop(self, *_: Any) -> Body:
        return [nodes.ExprStmt(call(runtime.fail, "the template ran into #stop"))]

    def _partial(self, node: Any, name: Any, **options: bool) -> nodes.Include:
        written = self.constant(name, "the name of a layout or partial")
        return tree.partial(written, self.place(node), **options)

    def _do_include(self, node: Any, name: Any, *pairs: Any) -> Body:
        self.includes = True
        options = self._options(pairs, "#include")
        parsed, optional = options.pop("parse", True), options.pop("ignore_missing", False)
        if options.keys() - {"encoding"} or not isinstance(parsed, bool) or not isinstance(optional, bool):
            raise self.refusal("#include takes parse and ignore_missing, as true or false, and encoding", node)
        names = {local.name for local in self.locals}
        names |= {local.name + suffix for local in self.locals if local.position for suffix in ("_index", "_has_next")}
        visible = call(operators.new_hash, *(half for each in sorted(names) for half in (each, self.named(each))))
        template = self._partial(node, name, parsed=parsed, ignore_missing=optional)
        including = tree.stream(call(runtime.include_with, template, tree.scope(), visible))
        if not names:
            return [including]
        body = tree.placed([tree.binds(*sorted(names)), including], template.lineno)
        return [tree.loop(internal("_"), nodes.Const((0,)), body)]

    def _do_import(self, node: Any, name: Any, alias: str) -> Body:
        library = call(runtime.library, self._partial(node, name), tree.scope())
        return self._store(node, "#assign", plain_name(alias), library)

    def _do_setting(self, node: Any, pair: Any) -> Body:
        name, value = snake_case(pair.children[0]), self.required(pair.children[1])
        if name not in formats.DEFAULTS:
            raise self.refusal(f"the setting {pair.children[0]} is not supported", node)
        if (written := constant_text(value)) is not None:
            self.checked(node, formats.check_setting, name, written)
            self.locale = written if name == "locale" else self.locale
        return [nodes.ExprStmt(call(formats.change_setting, name, call(formats.text, value)))]

    def _do_compress(self, _: Any, content: Any, options: dict[str, Any] | None = None) -> Body:
        definition, function = self._function(content)
        single_line = bool(options and options.get("single_line"))
        return [definition, tree.stream(call(runtime.compress, call(function), single_line, self.html))]

    def _do_attempt(self, _: Any, content: Any, recover: Any) -> Body:
        (first, body), (second, recovery) = self._function(content), self._function(recover.children[0])
        attempt = call(runtime.attempt, tree.optional(call(body)), tree.optional(call(recovery)), self.html)
        return [first, second, tree.stream(attempt)]

    def _do_escape(self, node: Any, name: str, expression: Any, content: Any) -> Body:
        # Each interpolation is copied for each use of the name.
        uses = list(expression.scan_values(lambda token: token == str(name)))
        if len(self.escapes) > 1 or len(uses) > 3 or "${" in self.document.source(expression):
            raise self.refusal("#escape is supported two deep, using its name up to three times", node)
        with self._with(escapes=[*self.escapes, (plain_name(name), expression)]):
            return self.body(content)

    def _do_noescape(self, node: Any, content: Any) -> Body:
        if not self.escapes:
            raise self.refusal("#noescape belongs inside #escape", node)
        with self._with(escapes=self.escapes[:-1]):
            return self.body(content)

    def _do_outputformat(self, node: Any, name: Any, content: Any) -> Body:
        with self._with(auto_escaping=self._is_escaping(self.constant(name, "an output format"), [node])):
            return self.body(content)

    def _do_autoesc(self, _: Any, content: Any) -> Body:
        with self._with(auto_escaping=True, unescaped=False):
            return self.body(content)

    def _do_noautoesc(self, _: Any, content: Any) -> Body:
        with self._with(unescaped=True):
            return self.body(content)
