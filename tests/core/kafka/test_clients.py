import socket
import time

from confluent_kafka import Producer

from core.kafka import clients


def test_a_broker_that_is_away_does_not_flood_the_log(settings, caplog, monkeypatch):
    monkeypatch.setattr(clients.logger, "filters", [type(each)() for each in clients.logger.filters])
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        settings.KAFKA_BOOTSTRAP_SERVERS = f"127.0.0.1:{refusing.getsockname()[1]}"
        producers = [Producer(clients.client_options()) for _ in range(5)]
        time.sleep(0.5)
        while not caplog.messages:
            for producer in producers:
                producer.poll(0.05)

    assert sum("Connection refused" in message for message in caplog.messages) == 1
