import pytest

from core.vocabulary import Channel
from templates_app import catalog
from templates_app.languages import RenderFailed
from templates_app.models import TemplateVersion
from tests.templates_app.conftest import picked

AWKWARD = "Мар'яна & <Co>"
BLOCKS = """{% load i18n %}
{% block subject %}
  {% blocktrans %}Hello, {{ name }}{% endblocktrans %}
{% endblock subject %}
{% block text_body %}
{% trans "It's for" %} {{ name }}{% for each in things %} {{ forloop.counter }}{% empty %}.{% endfor %}
{% endblock %}
{% block html_body %}<p>{{ name }}, {{ role|default:"citizen" }}</p>{% endblock %}
"""


@pytest.mark.parametrize(("engine", "tag"), [("jinja", "{{ name }}"), ("velocity", "$name"), ("freemarker", "${name}")])
def test_data_is_escaped_in_html_and_literal_everywhere_else(templates, engine, tag):
    for channel in ("sms", "push", "inbox", "whatsapp", "email"):
        templates.put(f"hello/{channel}", tag, subject=tag, engine=engine)
        content = picked("hello", channel).render({"name": AWKWARD})

        assert content.subject == AWKWARD
        assert (content.text if channel == "email" else content.body) == AWKWARD
    assert content.body == "Мар&#39;яна &amp; &lt;Co&gt;"


def test_a_trusted_field_is_html_in_the_body_and_text_in_the_text_part(templates):
    templates.put("news/email", "<h1>News</h1>{{ story }}", trusted_html=["story"])

    content = picked("news", "email").render({"story": "<p>Rain</p>"})

    assert (content.body, content.text) == ("<h1>News</h1><p>Rain</p>", "News\n\nRain")


def test_a_subject_is_one_line(templates):
    templates.put("hello/email", "x", subject="Hi {{ name }}\n")

    assert picked("hello", "email").render({"name": "A\r\nBcc: b@example.test"}).subject == "Hi A Bcc: b@example.test"


def test_a_subject_without_tags_is_one_line_too(templates):
    templates.put("hello/push", "x", subject="Your permit\nis ready\n")

    assert picked("hello", "push").render({}).subject == "Your permit is ready"


def test_a_stored_version_that_no_longer_compiles_fails_alone_and_says_why(templates):
    templates.put("hello/sms", "Fine")
    templates.put("hello/inbox", "Fine")
    TemplateVersion.objects.filter(channel="sms").update(content={"name": "hello", "channel": "sms", "body": "{{ x"})

    assert picked("hello", "inbox").render({}).body == "Fine"
    with pytest.raises(RenderFailed, match="no longer compiles: body: line 1"):
        picked("hello", "sms").render({})


def test_a_file_in_block_form_gives_all_three_parts(templates):
    templates.put("hello/email", BLOCKS)

    content = picked("hello", "email").render({"name": "A&B", "things": ["x", "y"]})

    assert (content.subject, content.text) == ("Hello, A&B", "It's for A&B 1 2")
    assert content.body == "<p>A&amp;B, citizen</p>"


def test_a_child_of_a_layout_renders_subject_text_and_html(templates):
    templates.put(
        "base/layout",
        "{% block subject %}Registry{% endblock %}{% block text_body %}Regards{% endblock %}"
        "{% block html_body %}<main>{% block content %}{% endblock %}</main>{% endblock %}",
    )
    templates.put(
        "hello/email",
        '{% extends "email/base.html" %}{% block subject %}{{ block.super }}: hi{% endblock %}'
        "{% block content %}{{ name }}{% endblock %}",
    )

    content = picked("hello", "email").render({"name": "Ana"})

    assert (content.subject, content.text, content.body) == ("Registry: hi", "Regards", "<main>Ana</main>")


def test_a_block_form_with_only_text_is_still_a_safe_mail(templates):
    templates.put("hello/email", "{% block subject %}Hi{% endblock %}{% block text_body %}{{ name }}{% endblock %}")

    content = picked("hello", "email").render({"name": "<b>"})

    assert content.text == "<b>"
    assert "&lt;b&gt;" in content.body


def test_a_django_tag_that_has_no_equal_is_refused_at_its_line(templates):
    assert "line 2" in templates.refusal("a/email", "{% block html_body %}\n{% url 'home' %}{% endblock %}")


@pytest.mark.parametrize("body", ["{% if x %}x{% endif %}\n", "{% block html_body %} {% endblock %}"])
def test_an_empty_result_is_refused(templates, body):
    templates.put("empty/email", body, subject="Hello")

    with pytest.raises(RenderFailed, match="empty"):
        picked("empty", "email").render({})


@pytest.mark.parametrize(
    ("engine", "tag"), [("jinja", "{sum}"), ("jinja", "{{ sum }}"), ("freemarker", "${sum}"), ("velocity", "$sum")]
)
def test_diia_gets_its_places_unfilled_and_only_the_named_values_as_strings(templates, engine, tag):
    templates.put("bill/diia", f"Pay {tag}. {{paid}}", subject="Bill", engine=engine)
    data = {"sum": 12.5, "paid": False, "recipientRoles": ["citizen"]}

    version = picked("bill", "diia")
    content = version.render(data)

    assert version.required == {"sum", "paid"}
    assert (content.body, content.parameters) == ("Pay {sum}. {paid}", {"sum": "12.5", "paid": "false"})
    assert content.attributes == {"actionType": "message", "templateType": "attention", "shortText": "Bill"}
    assert templates.preview("bill/diia", data)["body"] == "Pay 12.5. false"


@pytest.mark.parametrize("body", ["a\n{% if x %}b{% endif %}", "a\n{{ x|upper }}", "a\n{{ x.y }}"])
def test_logic_in_a_diia_template_is_refused(templates, body):
    assert "line 2, column 1: Diia fills in the text itself" in templates.refusal("bill/diia", body)


def test_whatsapp_parameters_are_required_and_keep_their_order(templates):
    templates.put("bill/whatsapp", "A bill", attributes={"template": "bill_v2", "parameters": "sum, name"})

    version = picked("bill", "whatsapp")
    content = version.render({"name": "Ana", "sum": 5})

    assert version.required == {"sum", "name"}
    assert list(content.parameters.items()) == [("sum", "5"), ("name", "Ana")]
    assert content.attributes["template"] == "bill_v2"


def test_a_literal_version_sends_its_data_untouched_and_is_not_listed(templates):
    version = catalog.literal(Channel.EMAIL)

    content = catalog.version(version.id).render({"subject": "{{ a }}", "message": "<p>${b} &amp;</p>"})

    assert (content.subject, content.body, content.text) == ("{{ a }}", "<p>${b} &amp;</p>", "${b} &")
    assert catalog.literal(Channel.EMAIL).id == version.id != catalog.literal(Channel.INBOX).id
    assert templates.client.get("/api/v1/templates").json()["results"] == []
