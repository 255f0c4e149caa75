"""Turns changed text back into bytes in the manner of the file that it came from."""

import codecs
import re
from collections import Counter
from difflib import SequenceMatcher

from workbench.definitions.parsing.decoding import encoding_of

_LINE_END = re.compile(r"(\r\n?|\n)")


def encoded_like(original: bytes, text: str) -> bytes:
    """With the same encoding and byte order mark. Lines keep their ends, and new lines get the commonest."""
    encoding = encoding_of(original).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if original.startswith(codecs.BOM_UTF16_LE) else "-be"
    before = original.decode(encoding)
    mark = "\ufeff" if before.startswith("\ufeff") else ""
    pieces = _LINE_END.split(before.removeprefix(mark))
    old_lines, old_ends = pieces[:-1:2], pieces[1::2]
    *lines, rest = text.split("\n")
    counts = Counter(old_ends or ["\n"])
    ends = [counts.most_common(1)[0][0]] * len(lines)
    if len(counts) > 1:
        for old, new, size in SequenceMatcher(None, old_lines, lines, autojunk=False).get_matching_blocks():
            ends[new : new + size] = old_ends[old : old + size]
    return (mark + "".join(map(str.__add__, lines, ends)) + rest).encode(encoding)
