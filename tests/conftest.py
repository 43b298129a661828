from pathlib import Path

import hypothesis
import pytest

from core import configuration

TESTS = Path(__file__).parent

pytest_plugins = [f"tests.support.{path.stem}" for path in sorted(TESTS.glob("support/[a-z]*.py"))]

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _fresh_configuration():
    configuration.refresh()


@pytest.fixture(scope="session")
def samples():
    folder = TESTS.parent.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the public sample templates are not beside the checkout")
    return folder
