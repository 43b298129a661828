"""Whose data a request is about: a recipient that a service names, or the caller."""

from django.conf import settings
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.views import APIView

from core.access.callers import Scope, person_of
from core.access.permissions import IsPerson
from core.api.serializers import StrictSerializer
from core.vocabulary import Person
from recipients.api.fields import NormalisedField


class PersonSerializer(StrictSerializer):
    id = serializers.CharField(max_length=255)
    realm = NormalisedField(str.lower, max_length=64, default=lambda: settings.DEFAULT_REALM)


REALM = OpenApiParameter("realm", str, description="The default realm if left out.")


class AboutPerson(APIView):
    @property
    def person(self) -> Person:
        raise NotImplementedError


class AboutRecipient(AboutPerson):
    """A service acts for the person whose id is in the path."""

    scopes = [Scope.RECIPIENTS]

    @property
    def person(self) -> Person:
        realm = self.request.query_params.get("realm", settings.DEFAULT_REALM)
        named = PersonSerializer.checked({"id": self.kwargs["id"], "realm": realm})
        return Person(named["realm"], named["id"])


class AboutCaller(AboutPerson):
    """A person acts for themselves."""

    permission_classes = [IsPerson]

    @property
    def person(self) -> Person:
        return person_of(self.request)
