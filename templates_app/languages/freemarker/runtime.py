"""What FreeMarker's directives do while a template runs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NoReturn

from jinja2 import Template
from jinja2.runtime import Context

from templates_app.languages import limits
from templates_app.languages.freemarker import formats
from templates_app.languages.freemarker.values import Fault, Missing, Moment, mapping, mismatch, sequence
from templates_app.languages.java import markup
from templates_app.languages.java.scope import Variables, data_of, include
from templates_app.languages.java.strings import WHITESPACE

Parts = Iterable[str]
_BLANKS = re.compile(f"[{WHITESPACE}]+")


class Scope(Variables):
    """A namespace, or the locals of a macro. What it lacks is looked for further out."""

    __slots__ = ("data", "globals", "libraries", "main", "namespace", "nested", "outer")
    outer: "Scope | None"
    # None in a namespace itself, where a reference would be a cycle for the garbage collector to find.
    namespace: "Scope | None"
    main: "Scope | None"
    nested: Callable[..., Parts] | None
    data: Mapping[str, Any]
    globals: dict[str, Any]
    libraries: dict[str | None, "Scope"]

    def __missing__(self, name: str) -> Any:
        if self.outer is not None:
            return self.outer[name]
        main = main_of(self)
        return main.globals[name] if name in main.globals else main.data.get(name)

    @property
    def own_namespace(self) -> "Scope":
        return self if self.namespace is None else self.namespace

    def visible(self) -> Mapping[str, Any]:
        main = main_of(self)
        return {**({**main.data, **main.globals} if self.outer is None else self.outer.visible()), **self}


def main_of(scope: Scope) -> Scope:
    return scope if scope.main is None else scope.main


def _inside(outer: Scope, variables: Mapping[str, Any]) -> Scope:
    scope = Scope(variables)
    scope.outer, scope.namespace, scope.main, scope.nested = outer, outer.own_namespace, main_of(outer), None
    return scope


def open_scope(context: Context) -> Scope:
    if type(context.parent) is Scope:
        return context.parent
    data = data_of(context)
    # The main namespace starts as a copy of the data, so that the usual look-up is one step.
    scope = Scope(data)
    scope.outer = scope.namespace = scope.main = scope.nested = None
    scope.data, scope.globals, scope.libraries = data, {}, {}
    formats.running.settings = formats.DEFAULTS
    return scope


def look_up(scope: Scope, name: str) -> Any:
    return scope[name]


def set_global(scope: Scope, name: str, value: Any) -> None:
    main = main_of(scope)
    if name in main.data and name not in main.globals and main.get(name) is main.data[name]:
        del main[name]
    main.globals[name] = value


def assigned(scope: Scope, kind: str, name: str) -> Any:
    """The value that `+=` starts from: only the scope that is assigned to counts, never the data."""
    main = main_of(scope)
    holder = {"#local": scope, "#assign": scope.own_namespace, "#global": main.globals}[kind]
    value = holder.get(name)
    if value is None and kind == "#global":
        value = main.data.get(name)
    if value is None:
        raise Missing(name)
    return value


def show(value: Any, expression: str) -> str:
    if type(value) is str:
        return value
    if value is None:
        raise Missing(expression)
    return formats.text(value)


def show_html(value: Any, expression: str) -> str:
    return markup.to_html(value if type(value) is str else show(value, expression))


def show_escaped(value: Any, expression: str) -> str:
    """Under FreeMarker's own auto-escaping."""
    return show_html(value, expression).replace("&#34;", "&quot;")


def special(name: str) -> Any:
    locale = formats.running.settings["locale"]
    if name in ("locale", "lang"):
        return locale if name == "locale" else locale.partition("_")[0]
    now = datetime.now(UTC)
    return Moment(now.replace(microsecond=now.microsecond // 1000 * 1000), "datetime")


def entries(value: Any) -> Sequence[tuple[str, Any]]:
    limits.spend(64 * len(mapping(value)))
    return list(mapping(value).items())


def counter(index: int) -> int:
    return index + 1


def has_next(index: int, items: Sequence[Any]) -> bool:
    return index + 1 < len(items)


def about_loop(name: str, index: int, items: Sequence[Any], *cycle: Any) -> Any:
    parity = "even" if index % 2 else "odd"
    return {
        "is_first": index == 0,
        "is_last": not has_next(index, items),
        "is_odd_item": parity == "odd",
        "is_even_item": parity == "even",
        "item_parity": parity,
        "item_parity_cap": parity.capitalize(),
        "item_cycle": cycle[index % len(cycle)] if cycle else None,
    }[name]


@dataclass(frozen=True)
class Macro:
    body: Callable[[Scope], Parts]
    namespace: Scope
    name: str
    parameters: tuple[str, ...]
    rest: str | None
    is_function: bool

    def run(self, arguments: Sequence[Any] | Mapping[str, Any], nested: Callable[..., Parts] | None = None) -> Parts:
        extra: list[Any] | dict[str, Any]
        if isinstance(arguments, Mapping):
            given = {name: value for name, value in arguments.items() if name in self.parameters}
            extra = {name: value for name, value in arguments.items() if name not in self.parameters}
        else:
            given = dict(zip(self.parameters, arguments, strict=False))
            extra = list(arguments[len(self.parameters) :])
        if extra and not self.rest:
            raise Fault(f"{self.name} is given a parameter that it does not have")
        scope = _inside(self.namespace, {name: value for name, value in given.items() if value is not None})
        if self.rest:
            limits.spend(200 + 32 * len(extra))
            scope[self.rest] = extra
        scope.nested = nested
        return self.body(scope)


class _Return(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


def leave(value: Any = None) -> NoReturn:
    raise _Return(value)


def lacks(scope: Scope, parameter: str) -> bool:
    return parameter not in scope


def fail(message: str) -> NoReturn:
    raise Fault(message)


def call_macro(macro: Any, arguments: Any, nested: Callable[..., Parts] | None) -> Iterator[str]:
    if not isinstance(macro, Macro) or macro.is_function:
        raise mismatch("a macro", macro)
    try:
        yield from macro.run(arguments, nested)
    except _Return:
        return


def call_function(function: Any, *arguments: Any) -> Any:
    if not isinstance(function, Macro) or not function.is_function:
        raise mismatch("a function", function)
    try:
        for _ in function.run(arguments):
            limits.tick()
    except _Return as returned:
        return returned.value
    return None


def nested(scope: Scope, *arguments: Any) -> Parts:
    return scope.nested(*arguments) if scope.nested else ()


def include_with(template: Template, scope: Scope, loop_variables: Mapping[str, Any]) -> Parts:
    return include(template, _inside(scope, loop_variables) if loop_variables else scope)


def library(template: Template, scope: Scope) -> Scope:
    main = main_of(scope)
    if template.name not in main.libraries:
        namespace = main.libraries[template.name] = Scope()
        namespace.outer = namespace.namespace = namespace.nested = None
        namespace.main = main
        for _ in include(template, namespace):
            limits.tick()
    return main.libraries[template.name]


def attempt(body: Parts, recovery: Parts, html: bool) -> Parts:
    try:
        text = markup.capture(body, html)
    except Fault:
        return recovery
    return [markup.to_html(text) if html else text]


def compress(body: Parts, single_line: bool, html: bool) -> Iterator[str]:
    def shorten(blanks: re.Match[str]) -> str:
        limits.tick()
        line_break = None if single_line else re.search(r"\r\n?|\n", blanks[0])
        return line_break[0] if line_break else " "

    parts = limits.Buffer()
    returned = None
    try:
        for part in body:
            parts.append(part)
    except _Return as error:
        # What was written before #return still counts.
        returned = error
    text = markup.keeping_markup(lambda text: _BLANKS.sub(shorten, text.strip(WHITESPACE)), markup.capture(parts, html))
    yield markup.to_html(text) if html else text
    if returned:
        raise returned


def listed(value: Any) -> Sequence[Any]:
    return value if type(value) is list else sequence(value)
