"""Choosing dead letters, the same way in the API and on the command line."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from core.api.serializers import StrictSerializer
from notifications.dead_letters.models import DeadLetter

_LOOKUPS = {
    "topic": "topic",
    "template": "template",
    "reason": "reason__icontains",
    "since": "created_at__gte",
    "until": "created_at__lt",
}


class DeadLetterFilter(StrictSerializer):
    topic = serializers.CharField(required=False, help_text="Without .DLT.")
    template = serializers.CharField(required=False, help_text="The template's name.")
    reason = serializers.CharField(required=False, help_text="Any part of the reason.")
    since = serializers.DateTimeField(required=False, help_text="When it became a dead letter, at the earliest.")
    until = serializers.DateTimeField(required=False, help_text="It became a dead letter before this.")


def matching(filters: Mapping[str, Any]) -> QuerySet[DeadLetter]:
    return DeadLetter.objects.filter(**{_LOOKUPS[name]: filters[name] for name in _LOOKUPS if name in filters})
