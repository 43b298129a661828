"""Push devices, registered by their owner or by a service."""

from typing import Any

import msgspec
from django.http import Http404
from drf_spectacular.utils import extend_schema, extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.serializers import StrictSerializer
from core.vocabulary import Channel
from recipients import store
from recipients.addresses import normalise
from recipients.api.fields import normalised
from recipients.api.people import REALM, AboutCaller, AboutPerson, AboutRecipient
from recipients.models import Device


@extend_schema_field({"type": ["string", "object"]})
class DeviceAddressField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        # A browser hands its subscription over as an object.
        text = msgspec.json.encode(data).decode() if isinstance(data, dict) else super().to_internal_value(data)
        return normalised(lambda text: normalise(Channel.PUSH, text), text)


class DeviceSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    address = DeviceAddressField(help_text="An FCM token, `fid:` and an installation id, or a Web Push subscription.")
    label = serializers.CharField(max_length=64, allow_blank=True, default="")  # type: ignore[assignment]
    registered_at = serializers.DateTimeField(read_only=True)


class Devices(AboutPerson):
    @extend_schema(
        responses=inline_serializer(
            "Devices", {"results": DeviceSerializer(many=True), "next": serializers.URLField(allow_null=True)}
        )
    )
    def get(self, request: Request, **_: str) -> Response:
        """All of the person's devices, in one page."""
        devices = Device.objects.filter(**self.person._asdict()).order_by("pk")
        return Response({"results": DeviceSerializer(devices, many=True).data, "next": None})

    @extend_schema(request=DeviceSerializer, responses={201: DeviceSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Register a device. One that is already registered, to anyone, now belongs to this person."""
        device = store.register_device(self.person, store.NewDevice(**DeviceSerializer.checked(request.data)))
        return Response(DeviceSerializer(device).data, 201)


class OneDevice(AboutPerson):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, device_id: int, **_: str) -> Response:
        """Remove a device."""
        removed, _by_model = Device.objects.filter(**self.person._asdict(), pk=device_id).delete()
        if not removed:
            raise Http404
        return Response(status=204)


@extend_schema(parameters=[REALM])
class RecipientDevices(AboutRecipient, Devices):
    pass


@extend_schema(parameters=[REALM])
class RecipientDevice(AboutRecipient, OneDevice):
    pass


class OwnDevices(AboutCaller, Devices):
    pass


class OwnDevice(AboutCaller, OneDevice):
    pass
