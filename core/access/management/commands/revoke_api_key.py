from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.access import keys
from core.access.models import ApiKey


class Command(BaseCommand):
    help = "Revoke every API key of a name. To revoke one of several, use the admin."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        if not (count := keys.revoke(ApiKey.objects.filter(name=name))):
            raise CommandError(f"No key in use is named {name!r}.")
        self.stdout.write(f"Revoked: {count}")
