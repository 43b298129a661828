"""Dead letters: listed, read and replayed."""

from collections import Counter
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.access.callers import Scope
from notifications.dead_letters import replay
from notifications.dead_letters.filters import DeadLetterFilter, matching
from notifications.dead_letters.models import DeadLetter

_COUNTS = inline_serializer("ReplayCounts", {outcome.value: serializers.IntegerField() for outcome in replay.Outcome})


class DeadLetterQuery(DeadLetterFilter):
    replayed = serializers.BooleanField(required=False, allow_null=True)
    cursor = serializers.CharField(required=False)
    limit = serializers.IntegerField(required=False, min_value=1)


class DeadLetterSerializer(serializers.ModelSerializer[DeadLetter]):
    class Meta:
        model = DeadLetter
        fields = [
            *("id", "kind", "identity", "topic", "template", "reason", "sensitive"),
            *("notification_id", "created_at", "replayed_at"),
        ]


class DeadLetterWithRecord(DeadLetterSerializer):
    record = serializers.CharField(source="text", allow_null=True)

    class Meta(DeadLetterSerializer.Meta):
        fields = [*DeadLetterSerializer.Meta.fields, "record"]


class DeadLettersView(ListAPIView[DeadLetter]):
    scopes = [Scope.OPERATE]
    serializer_class = DeadLetterSerializer

    def get_queryset(self) -> QuerySet[DeadLetter]:
        filters = DeadLetterQuery.checked(self.request.query_params)
        letters = matching(filters).defer("value", "key", "headers")
        return (
            letters if filters.get("replayed") is None else letters.filter(replayed_at__isnull=not filters["replayed"])
        )

    @extend_schema(parameters=[DeadLetterQuery])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Dead letters with their reasons, newest first."""
        return self.list(request)


class DeadLetterView(RetrieveAPIView[DeadLetter]):
    """One dead letter, with its record where that is kept."""

    scopes = [Scope.OPERATE]
    serializer_class = DeadLetterWithRecord
    queryset = DeadLetter.objects.all()


class ReplayOneView(APIView):
    scopes = [Scope.OPERATE]

    @extend_schema(operation_id="dead_letters_replay_one", request=None, responses=_COUNTS)
    def post(self, request: Request, pk: int) -> Response:
        """Try one dead letter again. Only what was not sent is sent."""
        letter = DeadLetter.objects.filter(id=pk)
        get_object_or_404(letter.only("id"))
        return _reply(replay.replay(letter))


class ReplayView(APIView):
    scopes = [Scope.OPERATE]

    @extend_schema(operation_id="dead_letters_replay", request=DeadLetterFilter, responses=_COUNTS)
    def post(self, request: Request) -> Response:
        """Try again every waiting dead letter that matches, 10,000 at most."""
        letters = matching(DeadLetterFilter.checked(request.data)).filter(replayed_at=None)
        return _reply(replay.replay_while_caller_waits(letters))


def _reply(counts: Counter[replay.Outcome]) -> Response:
    return Response({outcome.value: counts[outcome] for outcome in replay.Outcome})
