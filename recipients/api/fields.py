"""Request fields that hold text in its one stored form."""

from collections.abc import Callable
from typing import Any

from rest_framework import serializers


def normalised(normalise: Callable[[str], str], text: str, field: str = "") -> str:
    try:
        return normalise(text)
    except ValueError as error:
        raise serializers.ValidationError({field: str(error)} if field else str(error)) from None


class NormalisedField(serializers.CharField):
    def __init__(self, normalise: Callable[[str], str], **options: Any) -> None:
        super().__init__(**options)
        self.normalise = normalise

    def to_internal_value(self, data: Any) -> str:
        # A JSON number has already lost its leading zeros.
        if not isinstance(data, str):
            self.fail("invalid")
        return normalised(self.normalise, data)
