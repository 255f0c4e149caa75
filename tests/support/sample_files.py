"""Small images and PDFs, made on the spot."""

import io
import random

from PIL import Image
from pypdf import PdfWriter


def image(colour="red", size=(40, 30), format="PNG", **options):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def noise(size):
    """A PNG that does not compress."""
    pixels = random.Random(1).randbytes(3 * size[0] * size[1])
    Image.frombytes("RGB", size, pixels).save(file := io.BytesIO(), "PNG", compress_level=0)
    return file.getvalue()


def scan(pages=1, colour="grey", password=None):
    """A PDF whose pages are only pictures."""
    writer = PdfWriter()
    for _ in range(pages):
        writer.append(io.BytesIO(image(colour, format="PDF", creationDate=None, modDate=None)))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()
