"""Stored templates."""

from config.settings.environment import env

TEMPLATE_URL_PREFIXES = [prefix.strip() for prefix in env.list("TEMPLATE_URL_PREFIXES", default=[]) if prefix.strip()]
TEMPLATE_URL_CACHE_SECONDS = env.int("TEMPLATE_URL_CACHE_SECONDS", default=300)
