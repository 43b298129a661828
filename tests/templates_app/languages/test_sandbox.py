import copy
from concurrent.futures import ThreadPoolExecutor

import pytest

from templates_app.languages import InvalidTemplate, RenderFailed, limits
from tests.templates_app.languages import corpus, hostile

RUNAWAYS = [
    pytest.param(engine, text, id=f"{engine}-{number}")
    for engine, texts in hostile.RUNAWAYS.items()
    for number, text in enumerate(texts)
]


@pytest.mark.parametrize(("engine", "text"), RUNAWAYS)
def test_a_runaway_stops_at_a_limit_on_a_worker_thread_which_then_renders_again(compiled, monkeypatch, engine, text):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.15)
    runaway = compiled(text, engine, html=True, partials={"again": hostile.AGAIN[engine]})
    ordinary = compiled("{% for word in words %}{{ word|upper }}{% endfor %}")

    with ThreadPoolExecutor(1) as worker:
        with pytest.raises(RenderFailed, match="limit"):
            worker.submit(runaway.render, corpus.DATA).result()
        assert worker.submit(ordinary.render, {"words": ["a", "b"]}).result() == "AB"


def test_a_long_honest_list_renders(compiled):
    rows = [{"id": number} for number in range(5000)]

    assert compiled("#foreach($r in $rows)<td>$r.id</td>#end", "velocity", html=True).render({"rows": rows}) == "".join(
        f"<td>{number}</td>" for number in range(5000)
    )


@pytest.mark.parametrize(
    "expression",
    [
        "s.__class__",
        "s['__class__']['__mro__']",
        "s['__cla' ~ 'ss__']",
        "s|attr('__class__')",
        "[s]|map(attribute='__class__')|join",
        "[s]|map('attr', '__class__')|join",
        "'{0.__class__}'.format(s)",
        "'{0[__init__][__globals__]}'.format(cycler)",
        "s.format_map",
        "s.encode()",
        "cycler['__init__']['__globals__']",
        "range._function",
        "range|string|replace('<function>', '')",
        "namespace()['_Namespace__attrs']",
        "self['_TemplateReference__context']",
        "self._TemplateReference__context",
        "lipsum()",
        "config",
        "settings.SECRET_KEY",
        "request",
        "environment",
        "context",
        "scope",
        "tick()",
        "words['append'](1)",
    ],
)
def test_no_template_reaches_python(compiled, expression):
    try:
        rendered = compiled("{{ " + expression + " }}").render({"s": "a", "words": []})
    except (InvalidTemplate, RenderFailed):
        rendered = ""

    assert rendered == ""


@pytest.mark.parametrize(
    ("engine", "text"),
    [
        ("velocity", "$!s.__class__$!s['__class__']$!user.__class__$!user.items$!scope$!context"),
        ("velocity", "#foreach($w in $words)$!foreach.__class__$!foreach.__slots__#end#define($b)#end$!b._body"),
        ("freemarker", "${(user.__class__)!}${(user.items)!}${scope!}${context!}"),
        ("freemarker", "[#macro m][/#macro][#attempt]${m.body}[#recover][/#attempt]"),
    ],
)
def test_the_java_languages_see_only_data(compiled, engine, text):
    assert compiled(text, engine).render(corpus.DATA) == ""


def test_a_template_that_changes_a_list_changes_only_its_own_copy(compiled):
    data = copy.deepcopy(corpus.DATA)
    change = "#set($user.name = 'X')$!words.clear()#set($o.id = 0)"
    template = compiled(
        "#foreach($o in $orders)#parse('change')#end$user.name", "velocity", partials={"change": change}
    )

    assert template.render(data) == "X"
    assert data == corpus.DATA


def test_nothing_of_one_message_is_left_for_the_next(compiled):
    library = (
        "{% set seen = namespace(last='') %}{% macro keep(x) %}{{ seen.last }}{% set seen.last = x %}{% endmacro %}"
    )
    jinja = compiled("{% import 'lib' as lib %}{{ lib.keep(code) }}", partials={"lib": library})
    freemarker = compiled('${n}[#setting number_format="0.00"]', "freemarker")

    assert [jinja.render({"code": code}) for code in ("1", "2")] == ["", ""]
    assert [freemarker.render({"n": 1}) for _ in range(2)] == ["1", "1"]


def test_threads_do_not_share_data_or_locale(compiled):
    template = compiled("{% for _ in range(50) %}{{ n|number }};{% endfor %}")
    cases = [(1.5, "uk", "1,5;"), (2.5, "en", "2.5;")] * 40

    with ThreadPoolExecutor(8) as pool:
        rendered = list(pool.map(lambda case: template.render({"n": case[0]}, locale=case[1]), cases))

    assert rendered == [expected * 50 for _, _, expected in cases]


@pytest.mark.parametrize(
    ("engine", "text"),
    [
        ("jinja", "{{ code|date }}"),
        ("jinja", "{{ code|number }}"),
        ("jinja", "{{ user[code] + 1 }}"),
        ("jinja", "{{ [1].index(code) }}"),
        ("jinja", "{{ [1]|map(code)|join }}"),
        ("velocity", "$n.parseInt($code)"),
        ("velocity", '$code.matches("($code")'),
        ("freemarker", "${code?number}"),
        ("freemarker", "${code?date.iso}"),
        ("freemarker", "${user[code]}"),
        ("freemarker", "[#stop code]"),
    ],
)
def test_a_failure_gives_its_line_and_never_the_data(compiled, engine, text):
    with pytest.raises(RenderFailed, match=r"^line 2: ") as failure:
        compiled(f"Hello\n{text}", engine).render({"code": "secret-91", "user": {}, "n": 0})

    assert "secret" not in str(failure.value)
    assert failure.value.__context__ is None
