import pytest

from templates_app.languages import Engine, Source, compile_template
from tests.templates_app.languages import reference


@pytest.fixture(scope="package")
def java():
    with reference.running() as running:
        yield running


@pytest.fixture
def compiled():
    def compile_text(text, engine="jinja", *, html=False, partials=(), **options):
        """A partial is its text, or its text and its engine when that is another."""
        sources = {
            name: Source(partial, Engine(engine)) if isinstance(partial, str) else Source(*partial)
            for name, partial in dict(partials).items()
        }
        return compile_template(Source(text, Engine(engine)), html=html, partials=sources, **options)

    return compile_text
