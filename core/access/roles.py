"""The admin's three groups. Permissions go by app, so a new model needs no line here."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.models import Q

# Whoever can change users, groups, sessions or API keys can give themselves any power, so only superusers may.
_GRANTS_POWER = Q(content_type__app_label__in=["access", "admin", "auth", "contenttypes", "sessions"])
_VIEW = Q(codename__startswith="view_")

GROUPS = {
    "viewer": _VIEW & ~_GRANTS_POWER,
    "template editor": (_VIEW & ~_GRANTS_POWER) | Q(content_type__app_label="templates_app"),
    "operator": ~_GRANTS_POWER | (_VIEW & Q(content_type__app_label__in=["access", "admin"])),
}


def sync_groups(**_: Any) -> None:
    # After a migration Django creates permissions app by app, and has not yet come to the apps after this one.
    for app in apps.get_app_configs():
        create_permissions(app, verbosity=0)
    for name, permissions in GROUPS.items():
        group, _created = Group.objects.get_or_create(name=name)
        group.permissions.set(Permission.objects.filter(permissions))
