"""The `visnyk` command."""

import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    try:
        # Imported here so that a bad variable is reported by name, not as an unknown command.
        import config.settings  # noqa: F401

        execute_from_command_line(["visnyk", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(f"visnyk: {error}")
