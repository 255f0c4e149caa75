"""Text files, however their editor saved them."""

import codecs

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, the place of the zero bytes in spaces, line ends and Latin letters gives it away.
    head = data[:4096]
    if 0 not in head:
        return "utf-8"
    if len(data) % 4 == 0:
        for encoding, highest in (("utf-32-le", head[3::4]), ("utf-32-be", head[::4])):
            if not any(highest) and head.count(0) * 2 >= len(head) and head[:4].count(0) >= 2:
                second = head[2::4] if encoding.endswith("le") else head[1::4]
                if max(second) <= 0x10:
                    return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if len(data) % 2 or max(even, odd) * 20 < len(head):
        return "utf-8"
    return "utf-16-le" if odd > even else "utf-16-be"


def decode_text(data: bytes) -> str:
    """The text, without a byte order mark and with `\\n` line ends. Raises ValueError with the reason."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        name = "-".join(encoding.upper().split("-")[:2])
        raise ValueError(f"line {line} is not valid {name} text. Save the file as UTF-8") from None
    if "\0" in text:
        raise ValueError("it holds binary data, not text. Save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
