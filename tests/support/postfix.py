"""Postfix's programs, unpacked from Debian's package. Installing it would start a mail server on port 25."""

import os
import pwd
import re
import subprocess
import tempfile
from pathlib import Path

from tests.support.server import Server

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "visnyk"


def unpacked() -> Path:
    root = CACHE / "postfix"
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            download = "apt-get download postfix || (apt-get update -qq && apt-get download postfix)"
            subprocess.run(
                f"({download}) && dpkg -x *.deb root", shell=True, check=True, cwd=folder, capture_output=True
            )
            Path(folder, "root").rename(root)
    return root


class SmtpSink(Server):
    """Postfix's `smtp-sink`, which counts mails and throws them away."""

    def __init__(self):
        super().__init__()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.process_options = {"env": {"LD_LIBRARY_PATH": str(unpacked() / "usr/lib/postfix")}}

    def command(self):
        user = ["-u", pwd.getpwnam("nobody").pw_name] if os.geteuid() == 0 else []
        return [unpacked() / "usr/sbin/smtp-sink", "-c", "-h", "sink.test", *user, f"127.0.0.1:{self.port}", "256"]

    @property
    def count(self) -> int:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 200))
            return int([0, *re.findall(rb"mesg=(\d+)\r", log.read())][-1])
