from typing import Any

from django.core.management.base import CommandParser

from notifications.console.personal_data import rights
from notifications.console.personal_data.command import PersonCommand


class Command(PersonCommand):
    help = "Erase everything that is kept about a person. Without --yes, only say what that is."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--yes", action="store_true")

    def handle(self, *args: Any, yes: bool, **options: Any) -> None:
        who = self.whose(options)
        found = rights.erase(who, "the command line") if yes else rights.sizes(rights.export(who))
        listed = ", ".join(f"{name} {size}" for name, size in found.items()) or "nothing"
        self.stdout.write(f"Erased: {listed}" if yes else f"Add --yes to erase: {listed}")
