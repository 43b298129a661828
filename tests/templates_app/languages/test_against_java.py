"""Byte for byte against Velocity 2.3 and FreeMarker 2.3.31. LANGUAGE_CASES and LANGUAGE_SEED make a larger campaign."""

import os
import re
from random import Random

import pytest

from templates_app.languages.freemarker.formats import LOCALES
from tests.templates_app.languages import corpus, generated

pytestmark = pytest.mark.slow
CASES = int(os.environ.get("LANGUAGE_CASES", "250"))
ENGINES = ["velocity", "freemarker"]


@pytest.fixture
def random():
    return Random(os.environ.get("LANGUAGE_SEED", "1"))


def outcomes(java, engine, texts, random):
    """Of the cases that Java renders: those rendered otherwise here, and the share that was refused."""
    results = [(text, *java.compare(engine, text, generated.data(random), corpus.PARTIALS[engine])) for text in texts]
    rendered = [result for result in results if result[1] is not None]
    different = [(text, theirs, ours) for text, theirs, ours in rendered if isinstance(ours, str) and ours != theirs]
    assert len(rendered) > len(results) / 10
    return different, sum(isinstance(ours, Exception) for _, _, ours in rendered) / len(rendered)


@pytest.mark.parametrize("engine", ENGINES)
def test_templates_as_people_write_them_render_as_in_java(java, engine):
    for text in corpus.written(engine):
        theirs, ours = java.compare(engine, text, corpus.DATA, corpus.PARTIALS[engine])
        assert ours == theirs, text


@pytest.mark.parametrize("engine", ENGINES)
def test_generated_templates_render_as_in_java(java, engine, random):
    different, refused = outcomes(java, engine, [generated.template(engine, random) for _ in range(CASES)], random)

    assert different == []
    assert refused < 0.03


@pytest.mark.parametrize("engine", ENGINES)
def test_a_damaged_template_is_refused_or_renders_as_in_java(java, engine, random):
    different, _ = outcomes(java, engine, [generated.damaged(engine, random) for _ in range(CASES)], random)

    assert different == []


def test_stray_velocity_symbols_are_refused_or_render_as_in_java(java, random):
    different, refused = outcomes(java, "velocity", [generated.symbols(random) for _ in range(4 * CASES)], random)

    assert different == []
    assert refused < 0.1


@pytest.mark.parametrize("locale", LOCALES)
def test_freemarker_formats_in_each_supported_locale_as_java_does(java, locale):
    text = (
        f'[#setting locale="{locale}"]${{price}} ${{minus}} ${{half?string.percent}} '
        + ("${minus?string.currency} " if "_" in locale else "")
        + '[#list ["short", "medium", "long", "full"] as style]${day?date.iso?string(style)}'
        '${stamp?datetime.iso?string(style + "_short")}${stamp?datetime.iso?string(style + "_medium")}[/#list]'
        '[#setting time_zone="UTC"]${stamp?datetime.iso?string.short_medium}'
        '[#list 1..12 as m]${"2024-${m}-${m}"?date("yyyy-M-d")?string("EEE EEEE d MMM MMMM LLLL YYYY a")}[/#list]'
    )
    theirs, ours = java.compare("freemarker", text, corpus.DATA)

    assert ours == theirs


def test_every_sunbird_sample_renders_as_in_java_whichever_variables_are_given(java, samples, random):
    paths = sorted(samples.rglob("*.vm"))
    assert paths
    for path in paths:
        text = path.read_bytes().decode()
        names = sorted(set(re.findall(r"\$\{?(\w+)", text)))
        for share in (1, 0.5, 0):
            data = {name: random.choice(["Мар'яна & <Co>", 15, ""]) for name in names if random.random() < share}
            theirs, ours = java.compare("velocity", text, data)
            assert ours == theirs, path


def test_every_registry_sample_renders_as_in_java(java, samples):
    paths = sorted(samples.rglob("*.ftl*"))
    assert paths
    for path in paths:
        text = path.read_bytes().decode()
        for value, role in (("Мар'яна & <Co>", "citizen"), (1234567, "officer")):
            data = dict.fromkeys(re.findall(r"\$\{(\w+)", text), value)
            theirs, ours = java.compare("freemarker", text, {**data, "recipientRoles": [role], "requests": [{}, {}]})
            assert ours == theirs, path
