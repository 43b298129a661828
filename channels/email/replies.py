"""What a mail server's refusal means for the message, the address and the provider."""

import re
from enum import StrEnum

from channels.contract import Blame, Failed, Retry, Unavailable

DEAD_ADDRESS = frozenset({"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"})

_ENHANCED_STATUS = re.compile(r"\s*([245]\.\d{1,3}\.\d{1,3})\b")
# Servers give this with all sorts of codes, and go on taking mail for their own domains.
_RELAYING_DENIED = re.compile(r"(?<![\w@.<-])relay(ing)?(?![\w@-]|\.\w)", re.IGNORECASE)


class Stage(StrEnum):
    MAIL = "MAIL FROM"
    RCPT = "RCPT TO"
    DATA = "DATA"
    END = "the end of the message"


def is_policy_refusal(stage: Stage, text: str) -> bool:
    """It may be about this recipient alone, or mean that the server relays nothing for us."""
    return stage is Stage.RCPT and _status(text).startswith("5.7.") and not _RELAYING_DENIED.search(text)


def classify(stage: Stage, code: int, text: str, detail: str) -> Retry | Failed | Unavailable:
    status = _status(text)
    # Microsoft 365 reports its limits on the sending mailbox at the end of a message, as if the message were bad.
    about_our_mailbox = "STOREDRV.Submission" in text and status in ("5.2.0", "5.2.2")
    if code in (421, 432, 530) or about_our_mailbox or is_policy_refusal(stage, text):
        return Unavailable(detail)
    if stage is Stage.RCPT and status not in DEAD_ADDRESS and _RELAYING_DENIED.search(text):
        return Unavailable(detail)
    if stage is Stage.MAIL:
        return Failed(detail) if code == 552 else Unavailable(detail)
    if not 500 <= code < 600 or (stage is Stage.RCPT and code == 552 and not status.startswith("5.2.")):
        return Retry(detail)
    return Failed(detail, Blame.DEAD_ADDRESS if stage is Stage.RCPT and status in DEAD_ADDRESS else Blame.MESSAGE)


def _status(text: str) -> str:
    return found[1] if (found := _ENHANCED_STATUS.match(text)) else ""
