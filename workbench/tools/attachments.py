"""Decides from a file's bytes what it is, and makes what a model can be sent of it.

A provider refuses a whole call for one file that it cannot read, and would then refuse every later call of that
conversation. So each file is opened here first, and one that does not open is only named.
"""

import hashlib
import io
import re
from typing import Literal, NamedTuple

from workbench.records.attachments import MB, Attachment, FileBlock, StoredAttachment, require_size
from workbench.tools.builtin.text import NotText, decode, mime_type_by_name
from workbench.tools.library_logs import loggers_of, silenced
from workbench.values import clean_text

MAX_IMAGE_SIDE = 2000
"""The most that every provider takes, however many images a call has."""
MAX_IMAGE_BYTES = 5 * MB * 3 // 4
"""As base64, this is 5 MB."""
MAX_PDF_PAGES = 100
MAX_PDF_BYTES = 20 * MB
MAX_TEXT_CHARACTERS = 200_000

_MAX_PIXELS = 80_000_000
_MAX_NAME_CHARACTERS = 255
_SENDABLE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}", re.DOTALL)
_CONTROL = re.compile("[\0-\x06\x0e-\x19]")
_BINARY = "application/octet-stream"


class Prepared(NamedTuple):
    """An attachment that is ready to be stored."""

    record: StoredAttachment
    blobs: dict[str, bytes]
    """The bytes that the record names, by their SHA-256."""


def is_image(head: bytes) -> bool:
    """Tell whether a file that begins with these bytes claims to be an image."""
    return _IMAGE_START.match(head) is not None


def prepare(attachment: Attachment) -> Prepared:
    """Describe a file, with what models are sent of it. Raises WorkbenchError if it is too large."""
    require_size(attachment.name, len(attachment.data))
    draft = _Draft(attachment)
    if not attachment.data:
        draft.record["caveat"] = "it is empty"
    elif is_image(attachment.data):
        _as_image(draft)
    elif attachment.data.lstrip().startswith(b"%PDF-"):
        _as_pdf(draft)
    else:
        _as_text(draft)
    return Prepared(draft.record, draft.blobs)


class _Draft:
    def __init__(self, attachment: Attachment) -> None:
        self.data = attachment.data
        self.name = clean_text(attachment.name)[-_MAX_NAME_CHARACTERS:].strip() or "unnamed"
        self.blobs: dict[str, bytes] = {}
        sha256 = self._keep(self.data)
        self.record = StoredAttachment(name=self.name, mime_type=_BINARY, bytes=len(self.data), sha256=sha256)

    def block(self, type: Literal["image", "document", "text_file"], data: bytes, mime_type: str) -> FileBlock:
        """Keep what a model is to be sent, and return the block that names it."""
        return FileBlock(type=type, name=self.name, mime_type=mime_type, bytes=len(data), sha256=self._keep(data))

    def _keep(self, data: bytes) -> str:
        sha256 = hashlib.sha256(data).hexdigest()
        self.blobs[sha256] = data
        return sha256


def _as_image(draft: _Draft) -> None:
    try:
        draft.record["block"] = _image_block(draft)
    except Exception as error:  # Damage surfaces from Pillow as almost any exception.
        reason = error if isinstance(error, OverflowError) else "it is damaged"
        draft.record["caveat"] = f"it cannot be read as an image: {reason}"


def _image_block(draft: _Draft) -> FileBlock:
    from PIL import Image, ImageOps

    with Image.open(io.BytesIO(draft.data), formats=(*_SENDABLE_FORMATS, "TIFF", "BMP")) as image:
        if image.width * image.height > _MAX_PIXELS:
            raise OverflowError(f"it has more than {_MAX_PIXELS:,} pixels")
        image.load()
        # Cameras write JPEG files that hold further pictures, which Pillow calls MPO.
        format = "JPEG" if image.format == "MPO" else str(image.format)
        mime_type = draft.record["mime_type"] = f"image/{format.lower()}"
        is_still = getattr(image, "n_frames", 1) == 1
        if not is_still and format != "JPEG":
            draft.record["caveat"] = "only its first picture is shown"
        fits = max(image.size) <= MAX_IMAGE_SIDE and len(draft.data) <= MAX_IMAGE_BYTES
        if fits and is_still and format in _SENDABLE_FORMATS:
            return draft.block("image", draft.data, mime_type) | {"pixels": image.width * image.height}
        upright = ImageOps.exif_transpose(image).convert("RGBA")

    upright.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    # PNG keeps the small print of a screenshot sharp, but is too large for a photograph.
    copy = io.BytesIO()
    mime_type = "image/png"
    if format != "JPEG":
        flat.save(copy, "PNG")
    if format == "JPEG" or copy.tell() > MAX_IMAGE_BYTES:
        copy = io.BytesIO()
        mime_type = "image/jpeg"
        flat.save(copy, "JPEG", quality=85)
    return draft.block("image", copy.getvalue(), mime_type) | {"pixels": flat.width * flat.height}


def _as_pdf(draft: _Draft) -> None:
    from pypdf import PdfReader, PdfWriter
    from pypdf.errors import FileNotDecryptedError

    record = draft.record
    record["mime_type"] = "application/pdf"
    data = draft.data
    try:
        with silenced(loggers_of("pypdf")):
            reader = PdfReader(io.BytesIO(data))
            pages = len(reader.pages)
            # Providers take no encrypted file, even if its password is empty.
            if reader.is_encrypted or pages > MAX_PDF_PAGES:
                writer = PdfWriter()
                writer.append(reader, pages=(0, min(pages, MAX_PDF_PAGES)))
                copy = io.BytesIO()
                writer.write(copy)
                data = copy.getvalue()
    except FileNotDecryptedError:
        record["caveat"] = "it needs a password"
        return
    except Exception:  # Damage surfaces from pypdf as almost any exception.
        pages = 0
    if pages == 0:
        record["caveat"] = "it cannot be read as a PDF: it is damaged"
    elif len(data) > MAX_PDF_BYTES:
        record["caveat"] = f"models take no PDF of more than {MAX_PDF_BYTES // MB} MB"
    else:
        if pages > MAX_PDF_PAGES:
            record["caveat"] = f"only the first {MAX_PDF_PAGES} of its {pages:,} pages are shown"
        record["block"] = draft.block("document", data, record["mime_type"]) | {"pages": min(pages, MAX_PDF_PAGES)}


def _as_text(draft: _Draft) -> None:
    record = draft.record
    # The name may tell a CSV file from other text, or a spreadsheet from other binary data, but no more than that.
    claimed = mime_type_by_name(draft.name) or _BINARY
    try:
        text = decode(draft.data, draft.name)
    except NotText:
        text = None
    if text is None or _CONTROL.search(text):
        if not claimed.startswith(("text/", "image/", "application/pdf", "application/json")):
            record["mime_type"] = claimed
        record["caveat"] = "it is not an image, a PDF or text"
        return
    record["mime_type"] = claimed if claimed.startswith(("text/", "application/json")) else "text/plain"
    if len(text) > MAX_TEXT_CHARACTERS:
        record["caveat"] = f"only the first {MAX_TEXT_CHARACTERS:,} of its {len(text):,} characters are shown"
    if not text.strip():
        record["caveat"] = "it is blank"
        return
    record["block"] = draft.block("text_file", text[:MAX_TEXT_CHARACTERS].encode(), record["mime_type"])
