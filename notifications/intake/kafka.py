"""Storing a batch of Kafka records: each becomes notifications, a dead letter, or some of both."""

import logging
from collections.abc import Sequence

from django.db import transaction

from core import database
from core.errors import Fault, Refused
from core.kafka.consuming import Received
from notifications.accept import accept_each
from notifications.dead_letters import recording
from notifications.intake import user_records
from notifications.submissions import MAX_RECIPIENTS, Submission

logger = logging.getLogger(__name__)


def store(records: Sequence[Received]) -> None:
    try:
        _store(records)
    except database.UNREACHABLE:
        raise
    except Exception as error:
        # Whatever went wrong, one record must not stall its topic. Its neighbours are recognised if stored twice.
        if len(records) > 1:
            store(records[: len(records) // 2])
            store(records[len(records) // 2 :])
        else:
            logger.error("Record %s could not be stored: %s", records[0].identity, type(error).__name__)
            _dead_letter([(records[0], Refused.because("", f"Storing it raised {type(error).__name__}."))])


@transaction.atomic
def _store(records: Sequence[Received]) -> None:
    faults: dict[int, list[Fault]] = {}
    waiting: list[tuple[int, int, Submission]] = []
    for number, record in enumerate(records):
        for index, result in enumerate(_translate(record)):
            if isinstance(result, Refused):
                faults.setdefault(number, []).extend(result.faults)
            else:
                waiting.append((number, index, result))
        if len(waiting) >= MAX_RECIPIENTS or number == len(records) - 1:
            _accept(waiting, faults)
            waiting = []
    _dead_letter([(records[number], Refused(dict.fromkeys(found))) for number, found in sorted(faults.items())])


def _translate(record: Received) -> Sequence[Submission | Refused]:
    try:
        return user_records.translate(record)
    except Refused as error:
        return [error]


def _accept(waiting: Sequence[tuple[int, int, Submission]], faults: dict[int, list[Fault]]) -> None:
    results = accept_each([submission for _, _, submission in waiting])
    for (number, index, _), result in zip(waiting, results, strict=True):
        if isinstance(result, Refused):
            faults.setdefault(number, []).extend(
                Fault(fault.field.replace("recipients[0].data", f"recipients[{index}].parameters"), fault.message)
                for fault in result.faults
            )


def _dead_letter(refused: Sequence[tuple[Received, Refused]]) -> None:
    recording.add_records([(record, error, user_records.is_sensitive(record.value)) for record, error in refused])
