from typing import Any

from rest_framework.serializers import Serializer

from core.api.serializers import RefusesUnknownFields


class StrictSerializer(RefusesUnknownFields, Serializer[Any]):
    @classmethod
    def checked(cls, data: Any) -> Any:
        """The validated data. Raises an error that names each bad or unknown field."""
        serializer = cls(data=data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data
