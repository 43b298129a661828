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
    parser.add_argument("--rounds", type=int, default=1, help="runs every case so often, and keeps its median ratio")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(unknown)}")

    rounds = {case: [] for case in options.cases or CASES}
    with Lab(options.scale) as lab:
        for _ in range(options.rounds):
            lab.start_round()
            print(f"{'case':14}{'visnyk':>12}{'reference':>12}{'ratio':>8}")
            for case, results in rounds.items():
                results.append(measure(lab, case))
                print(row(results[-1]), flush=True)
                if options.json:
                    medians = [median(each) for each in rounds.values() if each]
                    options.json.write_text(json.dumps(medians, indent=2))
    if options.rounds > 1:
        print("The median round of each case", *(row(median(results)) for results in rounds.values()), sep="\n")


def measure(lab, case):
    visnyk, reference = CASES[case](lab)
    ratio = reference / visnyk if case in LESS_IS_BETTER else visnyk / reference
    return {"case": case, "visnyk": visnyk, "reference": reference, "ratio": ratio}


def median(results):
    """Of an even number, the worse of the middle two."""
    return sorted(results, key=lambda result: result["ratio"])[(len(results) - 1) // 2]


def row(result):
    return "{case:14}{visnyk:12,.0f}{reference:12,.0f}{ratio:8.2f}".format(**result)


main()
