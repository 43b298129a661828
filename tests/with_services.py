"""Runs a command beside one Kafka and one Keycloak, so that parallel pytest workers do not each start their own."""

import contextlib
import os
import signal
import subprocess
import sys

from tests.support.kafka import Kafka
from tests.support.keycloak import Keycloak


def main(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as cleanup:
        environment = dict(os.environ)
        servers = []
        if "TEST_KEYCLOAK" not in environment:
            servers.append(keycloak := cleanup.enter_context(contextlib.closing(Keycloak())))
            environment["TEST_KEYCLOAK"] = keycloak.url
        if "TEST_KAFKA" not in environment:
            servers.append(kafka := cleanup.enter_context(contextlib.closing(Kafka())))
            environment["TEST_KAFKA"] = kafka.bootstrap_servers
        for server in servers:
            print(f"Starting {type(server).__name__}", flush=True)
            server.launch()
        for server in servers:
            server.wait_until_ready()
        return subprocess.call(command, env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
