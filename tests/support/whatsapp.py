"""A stand-in for the WhatsApp Cloud API."""

import hmac
import json
import re
import uuid

import pytest

from tests.support.api_stand_in import ApiStandIn, Received

NUMBER = "/v23.0/1022"


class WhatsAppStandIn(ApiStandIn):
    kind = "whatsapp"
    address = "+380501234567"
    bad_address = "+380500000000"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.access_token = "whatsapp-access-token"
        self.app_secret = "whatsapp-app-secret"
        self.approved = {("parcel_ready", "uk"): "{}, посилка чекає: {}", ("sign_in", "uk"): "Ваш код: {}"}

    @property
    def config(self):
        secrets = {"access_token": self.access_token, "app_secret": self.app_secret, "verify_token": "our-handshake"}
        return {"url": f"{self.url}/v23.0", "phone_number_id": "1022", **secrets}

    def revoke_credentials(self):
        self.access_token = "another"

    def refuse_next(self, code, status=400):
        self.answer_next(*_error(status, code, "Refused"))

    def callback(self, message: Received, status: str, error_code=None):
        """The query, body and headers of the POST that Meta would make to the callback URL."""
        ours = message.sent["biz_opaque_callback_data"]
        entry = {"id": message.reference, "status": status, "timestamp": "1800000000", "biz_opaque_callback_data": ours}
        entry |= {"errors": [{"code": error_code, "title": "Not delivered"}]} if error_code else {}
        changes = [{"field": "messages", "value": {"messaging_product": "whatsapp", "statuses": [entry]}}]
        return "", *self.signed({"object": "whatsapp_business_account", "entry": [{"id": "11", "changes": changes}]})

    def signed(self, document):
        body = json.dumps(document).encode()
        signature = hmac.digest(self.app_secret.encode(), body, "sha256").hex()
        return body, {"Content-Type": "application/json", "X-Hub-Signature-256": f"sha256={signature}"}

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {self.access_token}":
            return _error(401, 190, f"Malformed access token {request.headers.get('authorization')}")
        if request.path == NUMBER:
            return 200, {"id": "1022"}
        if request.path != f"{NUMBER}/messages":
            return _error(400, 100, "The object does not exist", error_subcode=33)
        sent = request.json()
        if sent["messaging_product"] != "whatsapp" or sent["to"] == self.bad_address:
            return _error(400, 131026, "Message undeliverable")
        if sent["type"] == "text":
            text = sent["text"]["body"]
        else:
            template = sent["template"]
            given = {part["type"]: [each["text"] for each in part["parameters"]] for part in template["components"]}
            values = given.get("body", [])
            if (wording := self.approved.get((template["name"], template["language"]["code"]))) is None:
                return _error(404, 132001, "The template does not exist")
            if len(values) != wording.count("{}"):
                return _error(400, 132000, "The number of parameters does not match")
            if template["name"] == "sign_in" and given.get("button") != values:
                return _error(400, 131008, "The button at index 0 needs a parameter")
            if any(re.search(r"[\n\t]| {5}", value) for value in values):
                return _error(400, 132018, "A parameter has a line break, a tab or too many spaces")
            text = wording.format(*values)
        message = Received(f"wamid.{uuid.uuid4().hex}", sent["to"], text, sent)
        self.received.append(message)
        return 200, {"messaging_product": "whatsapp", "messages": [{"id": message.reference}]}


def _error(status, code, message, **more):
    return status, {"error": {"message": message, "type": "OAuthException", "code": code, "fbtrace_id": "A1", **more}}


@pytest.fixture
def whatsapp():
    with WhatsAppStandIn() as stand_in:
        yield stand_in
