import pytest
from jinja2 import Environment

from tests.templates_app.languages.corpus import DATA

EXPRESSIONS = """minus|abs; words|batch(3, '-')|list; s|capitalize; s|center(30); missing|default('d'); blank|dictsort
name|e; big|filesizeformat; words|first; digits|float; name|forceescape; '%s: %05.1f'|format(s, price); digits|int
orders|groupby('id')|map(attribute='grouper')|list; padded|indent(2, true); user|items|list; words|join(', '); s|list
orders|join('/', attribute='title'); words|last; words|length; s|lower; words|map('upper')|list; numbers|max; n|string
numbers|reject('odd')|list; orders|rejectattr('id', 'eq', 1)|list; s|replace('o', '0', 1); words|reverse|list; s|title
price|round(2); price|round(1, 'floor'); name|safe; orders|selectattr('sum', 'gt', 5)|list; words|slice(3)|list
words|sort(reverse=true); name|striptags; orders|sum(attribute='sum', start=1); user|tojson; user|tojson(indent=2)
padded|trim; s|truncate(9); words|unique|list; name|urlencode; 'see www.example.org'|urlize; s|wordcount; s|wordwrap(7)
{'a': name}|xmlattr; s.split()[1]; s.startswith('H'); '{:>20} {n:,}'.format(s, n=big); '-'.join(words); s[1:4]
user.get('x', 1); user.keys()|list; digits.zfill(5); n ** 2 // 3 % 5 - 1; s ~ n; 'ab' * 2; [1] + [2]; 'o' in s
n is divisibleby 7; n is even; range(1, 9, 2)|list; dict(a=1); (1, 2); '%d%%' % n; nothing is none; s|trim('Hd')"""
STATEMENTS = [
    "{% for w in words if w != 'fig' %}{{ loop.index }}{{ loop.cycle('a', 'b') }}{{ loop.last }}{% endfor %}",
    "{% for k, v in user.items() %}{{ k }}{% if loop.index > 1 %}{% break %}{% endif %}{% else %}-{% endfor %}",
    "{% for x in [[1, [2]], 3] recursive %}{{ loop(x) if x is iterable else x }}{% endfor %}",
    "{% set ns = namespace(t=0) %}{% for o in orders %}{% set ns.t = ns.t + o.sum %}{% endfor %}{{ ns.t }}",
    "{% macro m(a, b=2) %}{{ a }}{{ b }}{{ varargs }}{{ caller(1) }}{% endmacro %}"
    "{% call(x) m(name) %}{{ x }}{% endcall %}",
    "{% filter upper %}<b>{{ s }}</b>{% endfilter %}{% with a = 1 %}{{ a }}{% endwith %}{% raw %}{{ x }}{% endraw %}",
    "{% set c = cycler(1, 2) %}{% set j = joiner() %}{% for _ in words %}{{ j() }}{{ c.next() }}{% endfor %}",
    "{% autoescape false %}{{ name }}{% endautoescape %} a \n {%- if yes -%} \n b{# c #}{% endif %}\n",
    "{% block a %}{{ s }}{% endblock %}{{ self.a() }}",
]


@pytest.mark.parametrize("html", [False, True])
def test_metering_changes_nothing_in_what_jinja_renders(compiled, html):
    plain = Environment(autoescape=html, extensions=["jinja2.ext.loopcontrols"])
    for text in STATEMENTS + ["{{ " + each + " }}" for each in EXPRESSIONS.replace("\n", "; ").split("; ")]:
        assert compiled(text, html=html).render(DATA) == plain.from_string(text).render(DATA), text


def test_a_key_of_the_data_is_not_hidden_by_a_method_of_that_name(compiled):
    template = compiled("{{ order.items|join }} {{ order.items()|length }}")

    assert template.render({"order": {"items": ["a", "b"]}}) == "ab 1"


@pytest.mark.parametrize(
    ("expression", "locale", "expected"),
    [
        ("price|number", "uk-UA", "1\xa0234,568"),
        ("price|number('#,##0.00')", "", "1,234.57"),
        ("amount|currency('EUR')", "de", "1.234,50\xa0€"),
        ("0.25|percent", "en", "25%"),
        ("stamp|date('long')", "en-GB", "31 December 2024"),
        ("stamp|date('d MMMM, HH:mm')", "uk-XX", "31 грудня, 00:07"),
        ("stamp|time", "uk", "00:07"),
        ("day|date", "qq", "Mar 5, 2024"),
        ("1711846800|datetime('yyyy-MM-dd HH:mm')", "", "2024-03-31 04:00"),
        ("[1, 3, 5, 21]|map('plural', one='день', few='дні', many='днів')|join(' ')", "uk", "день дні днів день"),
        ("[1, 21]|map('plural', one='day', other='days')|join(' ')", "en", "day days"),
    ],
)
def test_dates_numbers_and_plurals_follow_the_locale_and_time_zone(compiled, expression, locale, expected):
    assert compiled("{{ " + expression + " }}").render(DATA, locale=locale, time_zone="Europe/Kyiv") == expected


def test_a_bare_date_stays_on_its_day_in_any_time_zone(compiled):
    assert compiled("{{ day|date }}").render(DATA, time_zone="America/Los_Angeles") == "Mar 5, 2024"
