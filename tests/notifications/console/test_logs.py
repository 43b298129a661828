import json
import logging

import pytest

from channels.contract import Failed
from core.logs import JsonFormatter, TextFormatter
from recipients import store


@pytest.fixture
def lines(caplog):
    caplog.set_level(logging.INFO)
    return lambda: [json.loads(JsonFormatter().format(record)) for record in caplog.records]


def test_a_failure_is_logged_by_its_ids_and_not_in_the_providers_words(transactional_db, news, api, answer, lines):
    id_ = api.send("news")

    answer(Failed("550 ana@example.test is unknown"))

    [line] = lines()
    assert (line["notification_id"], line["delivery_id"]) == (id_, api.deliveries(id_)[0]["id"])
    assert (line["reason"], line["provider"]) == ("rejected", "relay")
    assert "550 " not in json.dumps(line)


def test_a_crashed_request_is_logged_by_its_route_and_without_the_errors_text(client_with, lines, monkeypatch, caplog):
    def crash(entries):
        raise RuntimeError(entries)

    monkeypatch.setattr(store, "put", crash)
    client = client_with("admin")
    client.raise_request_exception = False

    client.put("/api/v1/recipients/olena", {"language": "uk"})

    [line] = lines()
    assert line["message"].startswith("500 from api/v1/recipients/")
    assert line["exception"].endswith("RuntimeError")
    assert "olena" not in json.dumps(line) + TextFormatter().format(caplog.records[0])


def test_addresses_in_a_librarys_message_are_hidden_and_ids_are_not(lines):
    logging.getLogger("library").warning("<%s>, +380501234567 and 1234567890. At t:0:1234567890:1", "o'n@example.test")

    assert lines()[0]["message"] == "<[address]>, [address] and [address]. At t:0:1234567890:1"
