from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from templates_app.folders import own_format
from templates_app.folders.reading import entries
from templates_app.models import Template


class Command(BaseCommand):
    help = "Write every current template, layout and partial to a folder, in the format that import_templates reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="a new or empty folder; hidden entries such as .git may be there")

    def handle(self, *, folder: Path, **options: Any) -> None:
        templates = Template.objects.select_related("version").defer("version__pinned")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Files left from an earlier export would bring deleted templates back with the next import.
            if entries(folder):
                raise CommandError(f"{folder} is not empty.")
            for template in templates:
                for path, data in own_format.files_of(template.draft):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(data)
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from None
        self.stdout.write(f"{len(templates)} templates written to {folder}.")
