"""Parts that the registry platform's records, audit events and replies have in common."""

from collections.abc import Mapping

from channels.diia import registration
from channels.diia.wording import Wording
from core import configuration
from notifications.intake import topics
from notifications.intake.channel_records import RECIPIENT_ID
from templates_app import parameters
from templates_app.drafts import Draft
from templates_app.models import TemplateVersion


def java_type(topic: str) -> str:
    """The `__TypeId__` header, without which the Java service cannot read a record."""
    channel = topics.CHANNEL_OF.get(topic)
    prefix = f"{channel}.{channel.title()}" if channel else "User"
    return f"com.epam.digital.data.platform.notification.dto.{prefix}NotificationMessageDto"


def recipient_id(given: str, context: Mapping[str, str]) -> str | None:
    return given or context.get(RECIPIENT_ID)


def pairs(values: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"key": key, "value": value} for key, value in values.items()]


def wording_of(draft: Draft) -> Wording:
    return Wording.of(*parameters.for_diia(draft))


def diia_id(version_id: int) -> str | None:
    registered = registration.stored(_checksum(version_id))
    return registered.template_id if registered else None


@configuration.cached
def _checksum(version_id: int) -> str:
    return wording_of(TemplateVersion.objects.get(id=version_id).draft).checksum
