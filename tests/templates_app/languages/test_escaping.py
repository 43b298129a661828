import pytest

NAME = "Мар'яна & <Co>"
ESCAPED = "Мар&#39;яна &amp; &lt;Co&gt;"
PRINT = {"jinja": "{{ %s }}", "velocity": "${%s}", "freemarker": "${%s}"}


@pytest.mark.parametrize("engine", PRINT)
def test_data_is_literal_in_plain_text_and_escaped_in_html(compiled, engine):
    text = f"<p>{PRINT[engine] % 'name'}</p>"

    assert compiled(text, engine).render({"name": NAME}) == f"<p>{NAME}</p>"
    assert compiled(text, engine, html=True).render({"name": NAME}) == f"<p>{ESCAPED}</p>"


@pytest.mark.parametrize("engine", PRINT)
def test_only_the_fields_that_a_template_trusts_are_html(compiled, engine):
    text = "".join(PRINT[engine] % name for name in ("body", "rows[0].cell", "rows[0].note"))
    data = {"body": "<b>", "rows": [{"cell": "<i>", "note": "<u>"}]}

    assert compiled(text, engine, html=True, trusted_html=["body", "rows.cell"]).render(data) == "<b><i>&lt;u&gt;"
    assert type(data["rows"][0]["cell"]) is str


@pytest.mark.parametrize(
    ("engine", "text"),
    [
        ("jinja", "{% set s %}<b>{{ name }}</b>{% endset %}{{ s }}"),
        ("jinja", "{% macro m(x) %}<b>{{ x }}</b>{% endmacro %}{{ m(name) }}"),
        ("jinja", "{{ '<b>'|safe ~ name ~ '</b>'|safe }}"),
        ("jinja", "<b>{% filter striptags %}{{ name }}{% endfilter %}</b>"),
        ("jinja", "{% set s | striptags %}{{ name }}{% endset %}<b>{{ s }}</b>"),
        ("velocity", '#set($s = "<b>$name</b>")$s'),
        ("velocity", "#set($s = ' <b>' + $name + '</b> ')$s.trim()"),
        ("velocity", "#set($s = '<b>NAME</b>')$s.replace('NAME', $name)"),
        ("velocity", "#define($s)<b>$name</b>#end$s"),
        ("velocity", "#macro(m)<b>$bodyContent</b>#end#@m()$name#end"),
        ("velocity", "$name.format('<b>%s</b>', $name)"),
        ("freemarker", '${"<b>${name}</b>"}'),
        ("freemarker", "[#assign s] <b>${name}</b> [/#assign]${s?trim}"),
        ("freemarker", '${["<b>", name, "</b>"]?join("")}'),
        ("freemarker", '${("*" + name + "^")?replace("*", "<b>")?replace("^", "</b>")}'),
        ("freemarker", "<b>${name?html}</b>"),
        ("freemarker", '[#setting boolean_format="<b>,</b>"]${true}${name}${false}'),
        ("freemarker", "[#escape x as x?html]<b>${name}</b>[/#escape]"),
        ("freemarker", "[#compress] <b>${name}</b> [/#compress]"),
        ("freemarker", '[#ftl output_format="HTML"][#assign s]<b>${name}</b>[/#assign]${s}'),
    ],
)
def test_the_templates_own_tags_survive_around_data_that_is_escaped_once(compiled, engine, text):
    assert compiled(text, engine, html=True).render({"name": NAME}) == f"<b>{ESCAPED}</b>"


def test_data_cannot_pass_itself_off_as_the_templates_own_characters(compiled):
    template = compiled('#set($s = "<b>$name")$s.trim() $s.concat($name) $name', "velocity", html=True)

    assert "<script" not in template.render({"name": "\ufdd1script\ufdd2 <script>"})
