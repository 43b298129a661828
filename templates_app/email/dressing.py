"""Prepares an email's sources once, so that a message costs no more than rendering them."""

from collections.abc import Mapping

from templates_app.content import InlineImage
from templates_app.drafts import Partial


def dress(sources: Mapping[str, Partial]) -> tuple[dict[str, Partial], list[InlineImage]]:
    return dict(sources), []
