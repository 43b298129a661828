"""A client of the inbox's server-sent events."""

import http.client
import json
from urllib.parse import urlsplit


def parse_events(lines):
    """Yields each event's name, data and id."""
    fields = {}
    for line in lines:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        if name:
            fields[name] = value
        elif "event" in fields:
            yield fields["event"], json.loads(fields["data"]), fields.get("id")
            fields = {}


class Stream:
    def __init__(self, url, token, last_id=None):
        self.last_id = last_id
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        headers = {"Authorization": f"Bearer {token}"} | ({"Last-Event-ID": last_id} if last_id else {})
        self.connection.request("GET", "/api/v1/inbox/events", headers=headers)
        self.reply = self.connection.getresponse()
        self.events = parse_events(self.reply)

    def news(self):
        """Waits for the next unread count. Returns the subjects of the messages before it, and the count."""
        subjects = []
        for name, data, event_id in self.events:
            if name == "unread":
                self.last_id = event_id
                return subjects, data["count"]
            subjects.append(data["subject"])
        raise EOFError("The stream ended.")

    def close(self):
        self.connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
