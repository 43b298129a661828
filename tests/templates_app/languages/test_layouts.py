import pytest

from templates_app.languages import Engine, InvalidTemplate, Source, references

LAYOUT = (
    "{% if formal %}{% set hello = 'Dear' %}{% else %}{% set hello = 'Hi' %}{% endif %}outside"
    "{% block subject %}[{{ site }}]{% endblock %}"
    "{% block html_body %}<main>{% block content %}{% endblock %}</main>{% endblock %}"
)
CHILD = (
    "{% extends 'layout' %}{% from 'parts' import bold %}ignored"
    "{% block subject %}{{ super() }} {{ name }}{% endblock %}"
    "{% block text_body %}{{ hello }} {{ name }}{% endblock %}"
    "{% block content %}{{ bold(name) }}{% endblock %}"
)
PARTIALS = {"layout": LAYOUT, "parts": "{% macro bold(x) %}<b>{{ x }}</b>{% endmacro %}"}
INCLUDE = {"jinja": "{% include 'part' %}", "velocity": '#parse("part")', "freemarker": '[#include "part"]'}
PRINT = {"jinja": "{{ a }}{{ b.c }}", "velocity": "$a$b.c", "freemarker": "${a}${b.c}"}


@pytest.mark.parametrize(
    ("block", "html", "expected"),
    [
        ("subject", False, "[Bank] A&B"),
        ("text_body", False, "Hi A&B"),
        ("html_body", True, "<main><b>A&amp;B</b></main>"),
    ],
)
def test_a_child_of_a_layout_renders_subject_text_and_html(compiled, block, html, expected):
    template = compiled(CHILD, html=html, partials=PARTIALS, block=block)

    assert template.render({"site": "Bank", "name": "A&B"}) == expected
    assert template.required == ({"site", "name"} if block == "subject" else {"name"})


def test_a_block_that_nothing_defines_is_refused(compiled):
    with pytest.raises(InvalidTemplate, match="no block named 'footer'"):
        compiled(CHILD, partials=PARTIALS, block="footer")


@pytest.mark.parametrize("outer", INCLUDE)
@pytest.mark.parametrize("inner", INCLUDE)
def test_a_partial_in_any_language_serves_a_template_in_any_other(compiled, outer, inner):
    partials = {"part": (PRINT[inner], Engine(inner))}
    template = compiled(INCLUDE[outer], outer, html=True, trusted_html=["a"], partials=partials)

    assert template.required == {"a", "b"}
    assert template.render({"a": "<i>", "b": {"c": "<u>"}}) == "<i>&lt;u&gt;"


@pytest.mark.parametrize(
    ("engine", "text"),
    [
        ("jinja", "{% extends 'a' %}{% import 'b' as b %}{% include ['c'] ignore missing %}"),
        ("velocity", "#parse('a')#if($x)#include(\"b\" 'c')#end"),
        ("freemarker", "<#import 'a' as a><#macro m><#include 'b'></#macro><#include 'c' parse=false>"),
    ],
)
def test_references_are_the_templates_named_directly(engine, text):
    assert references(Source(text, Engine(engine))) == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("partials", "message"),
    [
        ({"a": "\n{{ 1 + }}"}, "line 2, column 8: in 'a': unexpected"),
        ({"a": "{% extends 'b' %}", "b": "{% extends 'a' %}"}, "extends itself"),
        ({"a": ("$x", Engine.VELOCITY)}, "not Jinja"),
    ],
)
def test_a_layout_that_cannot_be_used_is_named(compiled, partials, message):
    with pytest.raises(InvalidTemplate, match=message):
        compiled("{% extends 'a' %}", partials=partials)


def test_a_freemarker_macro_with_a_dot_in_its_name_is_not_taken_for_a_librarys(compiled):
    assert compiled(r"[#macro a\.b]x[/#macro][@a\.b/]", "freemarker").render({}) == "x"
