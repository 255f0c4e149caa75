"""Turns the bytes of a definition file into text, in whichever Unicode form its editor saved it."""

import json


def encoding_of(data: bytes) -> str:
    """Name the Unicode form of the bytes: UTF-8, UTF-16 or UTF-32.

    Without a byte order mark, UTF-16 and UTF-32 are recognised by the zero bytes of an ASCII first character.
    """
    return json.detect_encoding(data)


def decode_text(data: bytes) -> str:
    """Return the text, without a byte order mark and with `\\n` line ends. Raises ValueError with the reason."""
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
