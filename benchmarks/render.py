"""One mail, with a loop and conditions, in each template language."""

import time

from templates_app.languages import Compiled, Engine, Source, compile_template

ROUNDS = 15
RENDERS_A_ROUND = 1000

PAGE = """<!DOCTYPE html>
<html><head><style>
body {{ margin: 0; background: #f4f4f4; color: #222; font-family: Arial, sans-serif }}
td {{ padding: 8px; border-bottom: 1px solid #ddd }}
</style></head><body>
{filler}
{body}
{filler}
</body></html>
"""
FILLER = '<p style="margin: 0 0 12px; color: #555">You receive this letter because you use the registry.</p>\n' * 18
BODIES = {
    Engine.JINJA: """<h1>Hello, {{ name }}</h1>
{% if urgent %}<p>Please answer by {{ deadline }}.</p>{% else %}<p>No answer is needed.</p>{% endif %}
<table>
{% for request in requests %}
<tr><td>{{ loop.index }}</td><td>{{ request.title }}</td><td>{{ request.officer }}</td>
<td>{% if request.status == "approved" %}Approved{% else %}In review{% endif %}</td></tr>
{% endfor %}
</table>
<a href="{{ link }}">Open {{ registry }}</a>""",
    Engine.VELOCITY: """<h1>Hello, $name</h1>
#if($urgent)<p>Please answer by $deadline.</p>#else<p>No answer is needed.</p>#end
<table>
#foreach($request in $requests)
<tr><td>$foreach.count</td><td>$request.title</td><td>$request.officer</td>
<td>#if($request.status == "approved")Approved#{else}In review#end</td></tr>
#end
</table>
<a href="$link">Open $registry</a>""",
    Engine.FREEMARKER: """<h1>Hello, ${name}</h1>
[#if urgent]<p>Please answer by ${deadline}.</p>[#else]<p>No answer is needed.</p>[/#if]
<table>
[#list requests as request]
<tr><td>${request?counter}</td><td>${request.title}</td><td>${request.officer}</td>
<td>[#if request.status == "approved"]Approved[#else]In review[/#if]</td></tr>
[/#list]
</table>
<a href="${link}">Open ${registry}</a>""",
}
DATA = {
    "name": "Мар'яна Коваль",
    "urgent": True,
    "deadline": "15 March",
    "registry": "the land registry",
    "link": "https://registry.example/requests?page=1&open=true",
    "requests": [
        {"title": f"Extract {number}", "officer": "Олег Бондар", "status": "approved" if number % 2 else "new"}
        for number in range(5)
    ],
}


def measure() -> tuple[float, float]:
    """Renders a second of the slower Java language, and of Jinja."""
    templates = {
        engine: compile_template(Source(PAGE.format(filler=FILLER, body=body), engine), html=True)
        for engine, body in BODIES.items()
    }
    if len({"".join(template.render(DATA).split()) for template in templates.values()}) != 1:
        raise AssertionError("the three templates do not render the same mail")
    # The languages take turns, so that a busy moment on the host falls on all of them.
    rounds = [{engine: _rate(template) for engine, template in templates.items()} for _ in range(ROUNDS)]
    best = {engine: max(rates[engine] for rates in rounds) for engine in templates}
    return min(best[Engine.VELOCITY], best[Engine.FREEMARKER]), best[Engine.JINJA]


def _rate(template: Compiled) -> float:
    started = time.thread_time()
    for _ in range(RENDERS_A_ROUND):
        template.render(DATA)
    return RENDERS_A_ROUND / (time.thread_time() - started)
