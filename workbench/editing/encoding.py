"""Turns changed text back into bytes in the manner of the file that it came from."""

import codecs
import re
from collections import Counter
from difflib import SequenceMatcher

from workbench.definitions.parsing.decoding import encoding_of

_LINE_END = re.compile(r"\r\n?|\n")
_BYTE_ORDER_MARK = "\ufeff"


def encoded_like(original: bytes, text: str) -> bytes:
    """Encode text with the encoding, byte order mark and line ends of `original`."""
    codec = _exact_codec(original)
    old_text = original.decode(codec)
    text = _with_line_ends_of(old_text.removeprefix(_BYTE_ORDER_MARK), text)
    if old_text.startswith(_BYTE_ORDER_MARK):
        text = _BYTE_ORDER_MARK + text
    return text.encode(codec)


def _exact_codec(original: bytes) -> str:
    """Name the codec that treats a byte order mark as a character, and so writes back the bytes that it read."""
    encoding = encoding_of(original)
    if encoding in ("utf-16", "utf-32"):
        # These two would write this machine's byte order, not the file's. Both little-endian marks start alike.
        byte_order = "le" if original.startswith(codecs.BOM_UTF16_LE) else "be"
        return f"{encoding}-{byte_order}"
    return encoding.removesuffix("-sig")


def _with_line_ends_of(old_text: str, text: str) -> str:
    """Give each unchanged line the end that it had, and each new line the commonest end."""
    old_lines = _LINE_END.split(old_text)[:-1]
    old_ends = _LINE_END.findall(old_text)
    *lines, unended = text.split("\n")
    counts = Counter(old_ends or ["\n"])
    [(commonest, _)] = counts.most_common(1)
    ends = [commonest] * len(lines)
    if len(counts) > 1:
        for old, new, size in SequenceMatcher(None, old_lines, lines, autojunk=False).get_matching_blocks():
            ends[new : new + size] = old_ends[old : old + size]
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + unended
