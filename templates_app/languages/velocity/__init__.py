"""Velocity 2.3 with its default settings, translated into a tree for the sandbox."""

from templates_app.languages.velocity.translation import changes_data, parse

__all__ = ["changes_data", "parse"]
