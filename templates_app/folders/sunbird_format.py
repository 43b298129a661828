"""Sunbird's JSON file: a list of Velocity templates."""

from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from core import http, json_input
from core.errors import Refused
from templates_app import sunbird
from templates_app.folders.reading import BadFile, Found, read_bytes


class _Entry(msgspec.Struct, rename="camel"):
    name: str
    template_text: str
    mandatory_fields: list[str] | None = None


def read_file(path: Path) -> Found:
    found = Found()
    with found.noting_faults():
        _read(read_bytes(path, path.resolve().parent, json_input.MAX_BYTES), str(path), found)
    return found


def read_url(url: str) -> Found:
    found = Found()
    # The query of a cloud-storage link is its secret.
    shown = url.partition("?")[0]
    client = http.Client(timeout=30, max_bytes=json_input.MAX_BYTES)
    with found.noting_faults():
        try:
            shown = http.origin_of(url) + urlsplit(url).path
            if not shown.startswith("https:"):
                raise BadFile(shown, "Templates are fetched over https only.")
            reply = client.get(url)
        except http.HttpError as error:
            raise BadFile(shown, str(error)) from None
        finally:
            client.close()
        if not reply.ok:
            raise BadFile(shown, f"The server answered {reply.status}.")
        _read(reply.body, shown, found)
    return found


def _read(raw: bytes, origin: str, found: Found) -> None:
    try:
        entries = json_input.parse(raw)
    except Refused as refusal:
        raise BadFile(origin, str(refusal)) from None
    if not isinstance(entries, list):
        raise BadFile(origin, "A Sunbird file is a list of objects, each with name and templateText.")
    for number, item in enumerate(entries, 1):
        with found.noting_faults():
            try:
                entry = msgspec.convert(item, _Entry)
            except msgspec.ValidationError as error:
                raise BadFile(f"{origin}, entry {number}", f"{error}.") from None
            required = entry.mandatory_fields and [name.strip() for name in entry.mandatory_fields]
            for channel in sunbird.CHANNELS:
                draft = sunbird.draft(entry.name, channel, entry.template_text, required)
                found.add(draft, body=f"{origin}, entry {number} ({entry.name[:120]})")
