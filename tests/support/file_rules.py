"""What the vendors document of images and PDFs in a request, for the strict stand-ins.

The stand-ins for OpenAI turn their parts into blocks of the Messages API first, so one set of checks serves all.
"""

import base64
import io
import json
import re

SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}
MB = 1024 * 1024
TOKENS_PER_PAGE = 2000


def file_blocks(content):
    """The images and documents among these blocks, with those inside tool results."""
    for block in content if isinstance(content, list) else ():
        if block["type"] in ("image", "document"):
            yield block
        elif block["type"] == "tool_result":
            yield from file_blocks(block.get("content"))


def files_sent(body):
    """The bytes of each image and PDF of a request, in order."""
    blocks = [block for message in body["messages"] for block in file_blocks(message["content"])]
    return [base64.b64decode(block["source"]["data"]) for block in blocks]


def check_files(messages):
    """Return the tokens that the files count for, less those of their base64 as text. Raises ValueError."""
    blocks = [(message["role"], block) for message in messages for block in file_blocks(message["content"])]
    images = sum(block["type"] == "image" for _, block in blocks)
    require(images <= 100, "Too many images: the limit is 100")
    require(len(json.dumps(messages)) <= 32 * MB, "Request exceeds the maximum allowed number of bytes")
    tokens = pages = 0
    for role, block in blocks:
        source = block["source"]
        require(role == "user", "Files are allowed only in the user's turns")
        require(block.keys() <= {"type", "source", "cache_control"}, "Extra inputs are not permitted")
        require(source.keys() == {"type", "media_type", "data"} and source["type"] == "base64", "Invalid source")
        media_type = source["media_type"]
        require(media_type in SIGNATURES, f"Unsupported media type {media_type}")
        require(media_type.startswith("image/") == (block["type"] == "image"), "Wrong media type for this block")
        data = base64.b64decode(source["data"], validate=True)
        require(re.match(SIGNATURES[media_type], data, re.DOTALL), "The data does not match the media type")
        if block["type"] == "image":
            require(len(source["data"]) <= 5 * MB, "An image exceeds the 5 MB maximum")
            tokens += image_tokens(data, longest_side=2000 if images > 20 else 8000)
        else:
            pages += page_count(data)
        tokens -= len(source["data"]) // 4
    require(pages <= 100, "A maximum of 100 PDF pages may be provided")
    return tokens + pages * TOKENS_PER_PAGE


def image_tokens(data, longest_side):
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data))
        image.load()
    except OSError:
        raise ValueError("Could not process the image") from None
    require(max(image.size) <= longest_side, f"An image's dimensions exceed {longest_side} pixels")
    require(getattr(image, "n_frames", 1) == 1, "An animated image is not supported")
    return -(-image.width * image.height // 750)


def page_count(data):
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    require(not reader.is_encrypted, "The PDF is password protected")
    return len(reader.pages)


def from_data_url(kind, url):
    """The block of the Messages API for a part of an OpenAI request."""
    match = re.fullmatch(r"data:([\w/]+);base64,(.*)", url)
    require(match, "Expected a base64 data URL")
    return {"type": kind, "source": {"type": "base64", "media_type": match[1], "data": match[2]}}


def from_file_part(part):
    require(part["filename"].endswith(".pdf"), "Expected a file name that ends in .pdf")
    return from_data_url("document", part["file_data"])


def require(condition, message):
    if not condition:
        raise ValueError(message)
