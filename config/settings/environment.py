import os

import environ


class LiteralEnv(environ.Env):  # type: ignore[misc]
    def str(self, var: str, default: str = "") -> str:
        # The library reads a value that starts with "$" as the name of another variable, and passwords may start so.
        return os.environ.get(var) or default


env = LiteralEnv()
