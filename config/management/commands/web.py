from typing import Any

from config import server
from config.roles import RoleCommand


class Command(RoleCommand):
    help = "Serve the API and the admin."

    def handle(self, *args: Any, **options: Any) -> None:
        server.serve()
