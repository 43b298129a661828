"""Each case returns Visnyk's figure and its reference's, measured in the same run."""

import argparse
import json
from pathlib import Path

from benchmarks import at_scale, from_kafka, render, rest, slow_providers, switchboard
from benchmarks.lab import Lab

CASES = {
    "email": from_kafka.email,
    "inbox": from_kafka.inbox,
    "rest": rest.rest,
    "batch": rest.batch,
    "urgent": from_kafka.urgent,
    "slow-relay": slow_providers.slow_relay,
    "diia": slow_providers.diia,
    "http-channel": slow_providers.http_channel,
    "isolation": from_kafka.isolation,
    "policy": from_kafka.policy,
    "audit": from_kafka.audit,
    "directory": from_kafka.directory,
    "render": lambda lab: render.measure(),
    "switchboard": switchboard.switchboard,
    "growth": at_scale.growth,
    "memory": at_scale.memory,
}
LESS_IS_BETTER = {"urgent", "memory"}


def main():
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every case's size")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(unknown)}")

    results = []
    print(f"{'case':14}{'visnyk':>12}{'reference':>12}{'ratio':>8}")
    with Lab(options.scale) as lab:
        for case in options.cases or CASES:
            visnyk, reference = CASES[case](lab)
            ratio = reference / visnyk if case in LESS_IS_BETTER else visnyk / reference
            print(f"{case:14}{visnyk:12,.0f}{reference:12,.0f}{ratio:8.2f}", flush=True)
            results.append({"case": case, "visnyk": visnyk, "reference": reference, "ratio": ratio})
            if options.json:
                options.json.write_text(json.dumps(results, indent=2))


main()
