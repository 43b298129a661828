"""A stand-in for Twilio's Messages API."""

import base64
import hmac
import uuid
from urllib.parse import urlencode

import pytest

from tests.support.api_stand_in import ApiStandIn, Received

ACCOUNT = "AC" + "0123456789abcdef" * 2


class TwilioStandIn(ApiStandIn):
    kind = "twilio"
    address = "+380501234567"
    bad_address = "+380500000000"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.auth_token = "twilio-auth-token"
        self.before_answering = None
        """Called with each message that it has taken, so that a callback can overtake the reply."""

    @property
    def config(self):
        return {"url": self.url, "account_sid": ACCOUNT, "auth_token": self.auth_token, "sender": "+15550100000"}

    def revoke_credentials(self):
        self.auth_token = "another"

    def refuse_next(self, code, status=400, message="Refused", headers=None):
        self.answer_next(*_error(status, code, message), headers)

    def callback(self, message: Received, status: str, error_code=None):
        """The URL, body and headers of the POST that Twilio would make."""
        url = message.sent["StatusCallback"].partition("#")[0]
        form = {"MessageStatus": status, "MessageSid": message.reference, "AccountSid": ACCOUNT, "To": message.address}
        form |= {"ErrorCode": str(error_code)} if error_code else {}
        signed = url + "".join(name + form[name] for name in sorted(form))
        signature = base64.b64encode(hmac.digest(self.auth_token.encode(), signed.encode(), "sha1")).decode()
        headers = {"Content-Type": "application/x-www-form-urlencoded", "X-Twilio-Signature": signature}
        return url, urlencode(form).encode(), headers

    def answer(self, request):
        credentials = base64.b64encode(f"{ACCOUNT}:{self.auth_token}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {credentials}":
            return _error(401, 20003, "Authenticate")
        if request.path == f"/2010-04-01/Accounts/{ACCOUNT}.json":
            return 200, {"sid": ACCOUNT, "status": "active"}
        if request.path != f"/2010-04-01/Accounts/{ACCOUNT}/Messages.json":
            return _error(404, 20404, "Not found")
        form = request.form()
        if not ("From" in form or "MessagingServiceSid" in form):
            return _error(400, 21603, "A sender is required")
        if form["To"] == self.bad_address:
            return _error(400, 21211, f"The number {form['To']} is not valid")
        if len(form["Body"]) > 1600:
            return _error(400, 21617, "The body is longer than 1600 characters")
        message = Received(f"SM{uuid.uuid4().hex}", form["To"], form["Body"], form)
        self.received.append(message)
        if self.before_answering:
            self.before_answering(message)
        return 201, {"sid": message.reference, "status": "queued", "to": form["To"], "error_code": None}


def _error(status, code, message):
    return status, {"code": code, "message": message, "more_info": "", "status": status}


@pytest.fixture
def twilio():
    with TwilioStandIn() as stand_in:
        yield stand_in
