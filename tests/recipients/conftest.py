import pytest


@pytest.fixture
def service(client_with):
    return client_with("recipients")
