import pkgutil

import pytest

# These modules import each other, which would otherwise happen before pytest has prepared their asserts.
pytest.register_assert_rewrite(*(f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)))
