"""FreeMarker 2.3.31, translated into a tree for the sandbox."""

from templates_app.languages.freemarker.directives import parse

__all__ = ["parse"]
