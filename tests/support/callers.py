import pytest
from rest_framework.test import APIClient

from core.access import keys


@pytest.fixture
def client_with(db):
    """Makes an API client whose key has the given scopes."""

    def make(*scopes, name="tester"):
        client = APIClient()
        client.default_format = "json"
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {keys.create(name, scopes)}")
        return client

    return make
