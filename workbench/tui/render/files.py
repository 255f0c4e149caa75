"""Draws a preview of a file: an image in coloured half blocks, and the text of a PDF or a text file."""

import io
from itertools import islice

from workbench.definitions.parsing.decoding import decode_text
from workbench.tui.render.blocks import BLANK, Block, note, plain
from workbench.tui.text import Part

_MOST_CHARACTERS = 20_000
_MOST_PAGES = 3
_MOST_PIXELS = 80_000_000
_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP")


def preview(data: bytes, mime_type: str, columns: int, rows: int) -> list[Block]:
    """Draw what can be shown of a file. An image is made to fit so many cells."""
    if not data:
        return [note("The file is empty.")]
    try:
        if mime_type.startswith("image/") and mime_type != "image/svg+xml":
            return _image(data, columns, rows)
        if mime_type == "application/pdf":
            return _pdf(data, columns, rows)
        return _text(decode_text(data))
    except Exception:  # Damage surfaces from Pillow and pypdf as almost any exception.
        return [note("This file has no preview.")]


def _text(text: str) -> list[Block]:
    if len(text) <= _MOST_CHARACTERS:
        return plain(text)
    return [*plain(text[:_MOST_CHARACTERS]), BLANK, note("Open the file to see the rest.")]


def _image(data: bytes, columns: int, rows: int) -> list[Block]:
    from PIL import Image, ImageOps

    with Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS) as opened:
        blocks = [note(f"{opened.width:,} by {opened.height:,} pixels")]
        if opened.width * opened.height > _MOST_PIXELS:
            return blocks
        image = ImageOps.exif_transpose(opened).convert("RGBA")
    # A cell shows two pixels, one above the other.
    image.thumbnail((max(1, columns), max(2, 2 * (rows - 1))))
    flat = Image.new("RGB", (image.width, image.height + image.height % 2), "white")
    flat.paste(image, mask=image)
    pixels = flat.tobytes()

    def colour(x: int, y: int) -> str:
        start = 3 * (y * flat.width + x)
        return f"#{pixels[start : start + 3].hex()}"

    for y in range(0, flat.height, 2):
        blocks.append(Block(tuple(Part("▀", f"{colour(x, y)} on {colour(x, y + 1)}") for x in range(flat.width))))
    return blocks


def _pdf(data: bytes, columns: int, rows: int) -> list[Block]:
    from pypdf import PdfReader

    pages = PdfReader(io.BytesIO(data)).pages
    blocks: list[Block] = []
    for number, page in enumerate(islice(pages, _MOST_PAGES), 1):
        blocks.append(note(f"Page {number} of {len(pages):,}"))
        if text := page.extract_text().strip():
            blocks += _text(text)
        elif page.images and (picture := page.images[0].data):  # A scan is one picture on each page.
            blocks += _image(picture, columns, rows - 1)[1:]
        blocks.append(BLANK)
    return blocks
