"""Reads a YAML, JSON, TOML or Markdown file into a document. A bad file gives problems, never an exception."""

import json
import math
import re
import stat
import tomllib
from pathlib import Path

from workbench.definitions.parsing.decoding import decode_text, encoding_of
from workbench.definitions.parsing.document import Document, Location, Where
from workbench.definitions.parsing.tree import TOO_DEEP, TreeBuilder, Unreadable
from workbench.errors import raise_if_shortage
from workbench.values import clean_text

MAX_BYTES = 8 * 1024 * 1024

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]"]+')
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:[ \t]*(?:#.*)?\n)*+[ \t]*(?:---|\{|[\w\"'-]+[ \t]*:)")
_TOML_PART = re.compile(r"""[\w-]+|"[^"]*"|'[^']*'""")
_TOML_KEY = re.compile(rf"\s*(\[*)\s*((?:{_TOML_PART.pattern})(?:\s*\.\s*(?:{_TOML_PART.pattern}))*)\s*[=\]]")


def read_document(path: Path) -> Document:
    """Read a file in the format that its suffix names, or else as YAML. Check `readable` before using the data."""
    document = Document(path.absolute())
    try:
        document.text = _read_text(path)
        read = _READERS.get(path.suffix.lower(), _read_yaml)
        read(document, document.text)
    except Unreadable as error:
        document = Document(document.path, document.text)  # Drop whatever was read before the error.
        document.reject((), str(error), error.line)
    return document


def _read_text(path: Path) -> str:
    data = _read_bytes(path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Unreadable(
            f"The file is larger than {MAX_BYTES // 1024**2} MB. Split it, or move it into a data/ folder."
        )
    try:
        return decode_text(data)
    except ValueError as error:
        raise Unreadable(f"The file cannot be read: {error}.") from None


def has_front_matter(path: Path) -> bool:
    """Say whether a Markdown file opens with front matter, which makes it a definition and not a note."""
    try:
        head = _read_bytes(path, 4096)
    except Unreadable:
        return False
    text = head.decode(encoding_of(head), "replace")  # The head may end in the middle of a character.
    return bool(_FRONT_MATTER.match(re.sub("\r\n?", "\n", text)))


def require_regular_file(path: Path) -> None:
    """Raise Unreadable unless the path is a regular file. Opening a named pipe would wait for ever."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise_if_shortage(error)
        raise Unreadable(f"The file cannot be read: {error.strerror}.") from None
    if not stat.S_ISREG(mode):
        raise Unreadable("This is not a regular file, so it is not read.")


def _read_bytes(path: Path, limit: int) -> bytes:
    require_regular_file(path)
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise_if_shortage(error)
        raise Unreadable(f"The file cannot be read: {error.strerror}.") from None


def _read_yaml(document: Document, text: str) -> None:
    from workbench.definitions.parsing.yaml_text import read_yaml

    read_yaml(document, text)


def _read_markdown(document: Document, text: str) -> None:
    from workbench.definitions.foreign.front_matter import read_front_matter

    opening = _FENCE.search(text)
    if not opening or text[: opening.start()].strip():
        raise Unreadable("The file must start with front matter between two '---' lines.")
    if not (closing := _FENCE.search(text, opening.end())):
        raise Unreadable("The front matter never ends. Close it with a '---' line.")
    read_front_matter(document, text[: closing.start()])
    document.body = text[closing.end() :].strip()
    if document.data is None:
        document.data = {}


def _read_json(document: Document, text: str) -> None:
    try:
        json.loads(text, parse_int=str)  # This only checks the syntax, and `int` would refuse a very long number.
    except json.JSONDecodeError as error:
        message = f"This is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
        raise Unreadable(f"{message} JSON allows no comments or trailing commas.", error.lineno) from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None

    # The text is known to be valid, so its tokens alone give the structure.
    tree = TreeBuilder(document)
    line = 1
    for found in _JSON_TOKEN.finditer(text):
        token = found[0]
        if token == "\n":
            line += 1
        elif token == "{":
            tree.begin({}, line)
        elif token == "[":
            tree.begin([], line)
        elif token in ("}", "]"):
            tree.end()
        elif token.startswith('"'):
            tree.scalar(_json_string(token), Location(line))
        elif token in ("true", "false", "null") or math.isfinite(float(token)):
            tree.scalar(json.loads(token), Location(line, spelling=token))
        else:
            raise Unreadable(f"{token[:20]} is not a finite number, so JSON cannot hold it.", line)


def _json_string(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    return clean_text(json.loads(token))


def _read_toml(document: Document, text: str) -> None:
    try:
        document.data = tomllib.loads(text)
    except ValueError as error:
        last_line = text.rstrip().count("\n") + 1
        found = re.search(r"at line (\d+)", str(error))
        line = int(found[1]) if found else last_line
        has_odd_space = "\N{NO-BREAK SPACE}" in text.split("\n")[line - 1]
        hint = " The line has a no-break space, as text from a web page can. Retype it." if has_odd_space else ""
        raise Unreadable(f"This is not valid TOML: {error}.{hint}", line) from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    _locate_toml_keys(document, text)


def _locate_toml_keys(document: Document, text: str) -> None:
    """Find the line of each table and key, which `tomllib` does not give."""
    table: Where = ()
    for number, line in enumerate(text.split("\n"), 1):
        if found := _TOML_KEY.match(line):
            brackets, dotted_key = found.groups()
            keys = tuple(part.strip("\"'") for part in _TOML_PART.findall(dotted_key))
            where: Where
            if brackets:
                table = keys
                where = table
            else:
                where = (*table, *keys)
            location = document.root
            for key in where:
                location = location.children.setdefault(key, Location(number))


_READERS = {".json": _read_json, ".md": _read_markdown, ".toml": _read_toml}
