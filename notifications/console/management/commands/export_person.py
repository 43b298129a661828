from typing import Any

from notifications.console.personal_data import rights
from notifications.console.personal_data.command import PersonCommand


class Command(PersonCommand):
    help = "Print everything that is kept about a person, as JSON."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(rights.as_json(rights.export(self.whose(options))).decode())
