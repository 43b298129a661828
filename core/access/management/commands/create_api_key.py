from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.access import keys
from core.access.callers import Scope


class Command(BaseCommand):
    help = "Create an API key and print it as the last line. It is not shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the caller's name; notifications belong to it")
        parser.add_argument("--scope", nargs="+", action="extend", required=True, choices=[s.value for s in Scope])

    def handle(self, *args: Any, name: str, scope: list[str], **options: Any) -> None:
        try:
            self.stdout.write(keys.create(name, scope))
        except ValidationError as error:
            raise CommandError(f"The name is not usable. {' '.join(error.messages)}") from None
