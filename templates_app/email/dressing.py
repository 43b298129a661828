"""Prepares an email's sources once, so that a message costs no more than rendering them."""

from collections.abc import Mapping
from html import escape

from msgspec.structs import replace

from core.errors import Refused
from templates_app.content import InlineImage
from templates_app.drafts import Partial, is_storable
from templates_app.email import images, markup, styles
from templates_app.email.markup import Edit, Tag


def dress(sources: Mapping[str, Partial], first: str) -> tuple[dict[str, Partial], list[InlineImage]]:
    """The sources with their CSS inlined and their images named by `cid:`, and those images."""
    pages = {name: styles.Page(each.body, list(markup.tags(each.body, each.engine))) for name, each in sources.items()}
    edits: dict[str, list[Edit]] = {name: [] for name in sources}
    attached: dict[str, InlineImage] = {}
    sheets = []
    # The template's own rules come after its layouts', and so win over them.
    for name in sorted(sources, key=lambda name: (name == first, name)):
        source = sources[name]
        for tag in pages[name].tags:
            css = tag.content if tag.name == "style" and source.inline_css else ""
            if tag.name == "img" and tag.file and (image := images.named_by(tag.file, source.files)):
                attached[image.content_id] = image
                edits[name].append(tag.file.replaced(f"cid:{image.content_id}"))
            elif tag.name == "link" and tag.file and tag.file.path in source.files:
                css = _text_of(tag.file.path, source.files[tag.file.path])
                edits[name].append(_embedded(tag, css, source))
            if css and tag.value("media") in ("", "all", "screen"):
                sheets.append(css)
    for name, tag, declarations in styles.inline("\n".join(sheets), pages, first):
        edits[name].append(_styled(tag, declarations, sources[name]))
    dressed = {name: replace(each, body=markup.edited(each.body, edits[name])) for name, each in sources.items()}
    return dressed, list(attached.values())


def _text_of(path: str, sheet: bytes) -> str:
    try:
        if is_storable(css := sheet.decode("utf-8-sig")):
            return css
    except UnicodeDecodeError:
        pass
    raise Refused.because("files", f"{path} is not UTF-8 text.")


def _embedded(link: Tag, css: str, source: Partial) -> Edit:
    """The sheet stays in the mail too, for `@media`, `:hover` and classes that the data decides."""
    media = (
        f' media="{escape(link.value("media"))}"' if link.value("media").isprintable() and link.value("media") else ""
    )
    text = markup.as_literal(css.replace("</", "<\\/"), source.engine)
    return Edit(link.start, link.end, f"<style{media}>{text}</style>")


def _styled(tag: Tag, declarations: str, source: Partial) -> Edit:
    own = tag.attributes.get("style")
    text = escape(declarations.rstrip("; "), quote=False).replace('"', "&quot;")
    if own and own.quoted and source.body[own.start - 1] == "'":
        text = text.replace("'", "&#39;")
    text = markup.as_literal(text, source.engine)
    if own and own.quoted:
        # In front, so that the element's own style still wins.
        return Edit(own.start, own.start, f"{text};")
    if own and own.value:
        return own.replaced(f"{text};{source.body[own.start : own.start + len(own.value)]}")
    after_name = tag.start + len(f"<{tag.name}")
    return Edit(after_name, after_name, f' style="{text}"')
