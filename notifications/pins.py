import functools

from templates_app.catalog import Family, Version
from templates_app.models import TemplateVersion


def versions_of(family: Family) -> list[Version]:
    return [version for variants in family._variants.values() for version in variants.values()]


@functools.lru_cache(maxsize=256)
def pinned(version_ids: tuple[int, ...]) -> Family:
    rows = list(TemplateVersion.objects.filter(id__in=version_ids))
    return Family(rows[0].name, rows)
