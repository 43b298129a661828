"""Java artifacts from Maven Central, fetched by Maven and cached for the user."""

import contextlib
import fcntl
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "visnyk" / "maven"
PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>visnyk</groupId><artifactId>tests</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
# Short-lived JVMs on a small machine start sooner without the optimising compiler and a parallel collector.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def classpath(*coordinates: str) -> str:
    """A Java class path with each `group:artifact:version` and all that it needs."""

    def fetch(folder):
        pom = folder / "pom.xml"
        pom.write_text(POM.format("".join(DEPENDENCY.format(*each.split(":")) for each in coordinates)))
        _maven("copy-dependencies", "-f", pom, "-DincludeScope=runtime", f"-DoutputDirectory={folder}")

    return os.pathsep.join(str(jar) for jar in sorted(cached(" ".join(coordinates), fetch).glob("*.jar")))


def artifact(coordinates: str) -> Path:
    """The one file that `group:artifact:version[:packaging]` names."""
    folder = cached(
        f"file {coordinates}", lambda into: _maven("copy", f"-Dartifact={coordinates}", f"-DoutputDirectory={into}")
    )
    return next(folder.iterdir())


def cached(name: str, fill) -> Path:
    """A folder that `fill(folder)` fills once, however many processes ask, and that is never seen half full."""
    folder = CACHE / hashlib.sha256(name.encode()).hexdigest()[:16]
    if not folder.exists():
        with _lock(folder.name):
            if not folder.exists():
                with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                    partial = Path(scratch) / "partial"
                    partial.mkdir()
                    fill(partial)
                    partial.rename(folder)
    return folder


@contextlib.contextmanager
def _lock(name):
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _maven(goal, *arguments):
    # Maven's local repository is not safe for two writers.
    with _lock("maven"):
        done = subprocess.run(
            ["mvn", "-B", "-q", f"{PLUGIN}:{goal}", *arguments], capture_output=True, text=True, cwd=CACHE
        )
    if done.returncode:
        raise RuntimeError(f"Maven could not fetch {arguments}:\n{done.stdout}{done.stderr}")
