import json
from datetime import timedelta

import pytest
from django.utils import timezone

from notifications.models import Delivery
from switchboard.digests.groups import send_matches


def on(topic):
    return {"kind": "topic", "values": [topic]}


def where(path, *values, operator="equals"):
    return {"kind": "property", "name": path, "operator": operator, "values": list(values)}


class Board:
    """The switchboard through its API."""

    def __init__(self, api):
        self.api = api

    def prepare(self):
        self.api.ok("PUT", "recipients/ana", {"email": "ana@example.test"})
        listing = "<p>{% for each in activities %}[{{ each.message.n }}]{% endfor %}.</p>"
        self.api.template("news", subject="{{ title }} {{ count }}", body=listing)
        return self

    def follow(self, name, *triggers, **group):
        """A notification group for Ana, and a trigger group of the same name."""
        self.api.ok("PUT", f"notification-groups/{name}", {"recipient": "ana", "template": "news", **group})
        body = {"notification_group": name, "triggers": list(triggers or [on("orders")])}
        self.api.ok("PUT", f"trigger-groups/{name}", body)

    def publish(self, topic="orders", headers=None, **message):
        return self.api.ok("POST", "activities", {"topic": topic, "message": message}, headers)["matches"]

    def group(self, name):
        return self.api.ok("GET", f"notification-groups/{name}")


@pytest.fixture
def board(api):
    return Board(api).prepare()


def run_scheduler(at=None, **later):
    while send_matches((at or timezone.now()) + timedelta(**later)):
        pass


def accepted():
    """The variables of each delivery, oldest first."""
    payloads = Delivery.objects.order_by("id").values_list("payload", flat=True)
    return [json.loads(payload)["shared"]["data"] for payload in payloads]


def numbers():
    return [[each["message"]["n"] for each in digest["activities"]] for digest in accepted()]
