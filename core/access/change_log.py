"""Entries in the admin's log for what is done outside its forms, which log themselves."""

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model
from django.http import HttpRequest


def note(request: HttpRequest, model: type[Model] | None, name: str, change: str, pk: object = None) -> None:
    LogEntry.objects.create(
        user_id=request.user.pk,  # type: ignore[misc]
        content_type=ContentType.objects.get_for_model(model) if model else None,
        object_id=None if pk is None else str(pk),
        object_repr=name[:200],
        action_flag=CHANGE,
        change_message=change,
    )
