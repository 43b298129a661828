"""Velocity and FreeMarker themselves, in one Java process, to compare with."""

import contextlib
import html
import json
import subprocess
from pathlib import Path

from templates_app.languages import InvalidTemplate, RenderFailed, Source, compile_template
from tests.support.maven import QUICK_JVM, classpath

JARS = (
    "org.apache.velocity:velocity-engine-core:2.3",
    "org.freemarker:freemarker:2.3.31",
    "com.fasterxml.jackson.core:jackson-databind:2.17.2",
    "org.slf4j:slf4j-nop:1.7.30",
)


class Reference:
    def __init__(self, process):
        self.process = process

    def render(self, engine, text, data, partials=()):
        """The text that Java renders, or None when it fails."""
        case = {"engine": engine, "templates": {**dict(partials), "main": text}, "data": data}
        self.process.stdin.write(json.dumps(case).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline()).get("text")

    def compare(self, engine, text, data, partials=()):
        """Java's text, and ours or our error. As HTML, ours must differ only in what it escapes."""
        expected = self.render(engine, text, data, partials)
        sources = {name: Source(partial, engine) for name, partial in dict(partials).items()}
        try:
            plain, page = (
                compile_template(Source(text, engine), html=as_html, partials=sources).render(data)
                for as_html in (False, True)
            )
        except (InvalidTemplate, RenderFailed) as error:
            return expected, error
        return expected, plain if _unescaped(page) == _unescaped(plain) else f"as HTML: {page}"


def _unescaped(text):
    while (shorter := html.unescape(text)) != text:
        text = shorter
    return text


@contextlib.contextmanager
def running():
    command = ["java", *QUICK_JVM, "-cp", classpath(*JARS), Path(__file__).with_name("Reference.java")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield Reference(process)
