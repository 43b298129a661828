"""A stand-in for the Confluent schema registry: registering a schema under a subject, reading one, listing subjects."""

import json
import re

import fastavro
import pytest

from tests.support.api_stand_in import ApiStandIn

FIRST_ID = 300


class SchemaRegistry(ApiStandIn):
    def __init__(self):
        super().__init__()
        self.schemas = []
        self.subjects = set()

    def answer(self, request):
        if request.method == "POST" and (subject := re.fullmatch(r"/subjects/([\w.-]+)/versions", request.path)):
            schema = request.json()["schema"]
            fastavro.parse_schema(json.loads(schema))
            self.subjects.add(subject[1])
            self.schemas += [] if schema in self.schemas else [schema]
            return 200, {"id": FIRST_ID + self.schemas.index(schema)}
        if (request.method, request.path) == ("GET", "/subjects"):
            return 200, sorted(self.subjects)
        if asked := re.fullmatch(r"/schemas/ids/(\d+)", request.path):
            return 200, {"schema": self.schemas[int(asked[1]) - FIRST_ID]}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}


@pytest.fixture
def schema_registry(settings, kafka):
    with SchemaRegistry() as registry:
        settings.SCHEMA_REGISTRY_URL = registry.url
        yield registry
