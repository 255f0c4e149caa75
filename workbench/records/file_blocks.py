"""Files in messages: how each is introduced, what it counts for in tokens, and how many one call can carry."""

from collections.abc import Iterable, Sequence

from workbench.records.attachments import MB, FileBlock, StoredAttachment
from workbench.records.messages import Block, Message, TextBlock, without_reasoning
from workbench.values import compact

# What every provider takes in one call. As base64, these bytes stay below a request's limit of 32 MB.
MAX_CALL_BYTES = 20 * MB
MAX_CALL_IMAGES = 100
MAX_CALL_PAGES = 100

# Anthropic counts a token for about 750 pixels. OpenAI's small models count up to 2.46 for a patch of 32 by 32, and
# its older ones up to 1,445 for an image of any size. A page of a PDF is sent both as a picture and as text.
_LIKELY_PIXELS_PER_TOKEN = 750
_FEWEST_PIXELS_PER_TOKEN = 400
_MOST_TOKENS_OF_A_SMALL_IMAGE = 1500
_LIKELY_TOKENS_PER_PAGE = 2500
_MOST_TOKENS_PER_PAGE = 8000
_LIKELY_BYTES_PER_TOKEN = 4


def blocks_for(files: Iterable[StoredAttachment]) -> list[TextBlock | FileBlock]:
    """Return a line that names each file, followed by the file itself if a model can take it."""
    blocks: list[TextBlock | FileBlock] = []
    for file in files:
        label = f"Attachment {compact(file['name'])} ({file['mime_type']}, {file['bytes']:,} bytes)"
        if "block" not in file:
            label += f" is not shown, because {file['caveat']}"
        elif "caveat" in file:
            label += f": {file['caveat']}"
        blocks.append({"type": "text", "text": f"[{label}]\n"})
        if "block" in file:
            blocks.append(file["block"])
    return blocks


def as_file(block: Block) -> FileBlock | None:
    """Return the block if it is a file."""
    if block["type"] == "image" or block["type"] == "document" or block["type"] == "text_file":
        return block
    return None


def files_in(messages: Iterable[Message]) -> list[FileBlock]:
    """Return the files in the user's messages and in tool results, in order."""
    return [file for message in messages if message["role"] == "user" for file in _files_among(message["content"])]


def _files_among(blocks: Iterable[Block]) -> list[FileBlock]:
    files = []
    for block in blocks:
        if block["type"] == "tool_result":
            files += _files_among(block.get("files", ()))
        elif file := as_file(block):
            files.append(file)
    return files


def most_tokens(file: FileBlock) -> int:
    """Return the tokens to reserve for a file under a cap."""
    if file["type"] == "image":
        return max(_MOST_TOKENS_OF_A_SMALL_IMAGE, file["pixels"] // _FEWEST_PIXELS_PER_TOKEN)
    if file["type"] == "document":
        return file["pages"] * _MOST_TOKENS_PER_PAGE
    return file["bytes"]


def likely_tokens_of(file: FileBlock) -> int:
    """Estimate how much of a model's window a file takes."""
    if file["type"] == "image":
        return file["pixels"] // _LIKELY_PIXELS_PER_TOKEN
    if file["type"] == "document":
        return file["pages"] * _LIKELY_TOKENS_PER_PAGE
    return file["bytes"] // _LIKELY_BYTES_PER_TOKEN


def within_call_limits(messages: Sequence[Message]) -> Sequence[Message]:
    """Put a note in place of each file that one call has no room for. The latest messages' files come first."""
    if not files_in(messages):
        return messages
    room = _Room()
    fitted: list[Message] = []
    for message in reversed(messages):
        if message["role"] == "user":
            fitted.append({"role": "user", "content": [room.fit(block) for block in message["content"]]})
        else:
            fitted.append(message)
    if not room.has_left_out:
        return messages
    # Reasoning is valid only after exactly the messages that it followed.
    return [{"role": each["role"], "content": without_reasoning(each["content"])} for each in reversed(fitted)]


class _Room:
    def __init__(self) -> None:
        self.has_left_out = False
        self._bytes = MAX_CALL_BYTES
        self._images = MAX_CALL_IMAGES
        self._pages = MAX_CALL_PAGES

    def fit(self, block: Block) -> Block:
        if block["type"] == "tool_result" and "files" in block:
            fitted = block.copy()
            fitted["files"] = [part if part["type"] == "text" else self._fit_file(part) for part in block["files"]]
            return fitted
        file = as_file(block)
        return self._fit_file(file) if file else block

    def _fit_file(self, file: FileBlock) -> TextBlock | FileBlock:
        images = int(file["type"] == "image")
        pages = file.get("pages", 0)
        if file["bytes"] > self._bytes or images > self._images or pages > self._pages:
            self.has_left_out = True
            return {"type": "text", "text": "[This file is left out: one call cannot carry so many files.]\n"}
        self._bytes -= file["bytes"]
        self._images -= images
        self._pages -= pages
        return file
