from collections.abc import Mapping
from typing import Any

from rest_framework.exceptions import ValidationError


class RefusesUnknownFields:
    """Mix into a request serializer, before it: a misspelt field is an error, not a silent default."""

    fields: Any

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            raise ValidationError(dict.fromkeys(unknown, ("There is no such field.",)))
        return super().to_internal_value(data)  # type: ignore[misc]
