"""Writes single new values in the style of the file that they go into.

Short things go on one line, long text goes in a block, and quotes are used only where they are needed. Whole new files,
which have no style to match, are written by `definitions.parsing.yaml_writing`.
"""

import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import yaml

from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.yaml_text import read_yaml
from workbench.values import Json

WIDTH = 120

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NOT_PLAIN = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@`\s]|^\.\.\.|[\s:]$|: | #|\{\{|[\t\n]""")
_NOT_PLAIN_IN_BRACKETS = re.compile(r"[,\[\]{}?:]")
_FOLDABLE = re.compile(r"\S+(?: \S+)*\n?")
_SPREAD_OUT = frozenset({"graph", "input_schema", "output_schema", "properties", "nodes", "edges"})


def load_yaml(text: str) -> Json:
    """Read YAML as a definition file is read. Raises Unreadable."""
    document = Document(Path())
    read_yaml(document, text)
    return document.data


@dataclass(frozen=True)
class Style:
    """The habits of one file, and the methods that write values by them."""

    step: str = "  "
    """One level of indentation."""
    is_json: bool = False
    blocks: bool = True
    """Whether text may be written after `|` or `>`."""
    indents_lists: bool = True
    """Whether the dashes of a list are indented below its key."""

    def inline(self, value: Json, quote: str = "", *, in_brackets: bool = True) -> str:
        """Write a value on one line. Text keeps the quotation mark `quote` if it can."""
        if self.is_json:
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.inline(key)}: {self.inline(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.inline, value)) + "]"
        if not isinstance(value, str):
            return json.dumps(value)
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        if quote != '"' and _is_plain(value) and not (in_brackets and _NOT_PLAIN_IN_BRACKETS.search(value)):
            return value
        return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))

    def spread_json(self, value: Json, indent: str) -> str:
        """Write JSON on one line if it is short and flat, or else on several. Its line starts with `indent`."""
        line = self.inline(value)
        is_short_and_flat = _depth(value) <= 1 and len(indent + line) <= WIDTH * 2 // 3
        if is_short_and_flat or not isinstance(value, dict | list):
            return line
        return self.open_json(value, indent)

    def open_json(self, value: Json, indent: str) -> str:
        """Write a JSON list or object with each of its members on a line of its own."""
        inner = indent + self.step
        if isinstance(value, list):
            return "[" + ",".join(f"\n{inner}{self.spread_json(item, inner)}" for item in value) + f"\n{indent}]"
        entries = (f"\n{inner}{self.inline(key)}: {self.spread_json(item, inner)}" for key, item in value.items())
        return "{" + ",".join(entries) + f"\n{indent}}}"

    def entry(self, key: str | None, value: Json, indent: str, *, spread: bool = False) -> str:
        """Write a key and its value, or an item of a list if `key` is None. The first line is not indented."""
        lead = "-" if key is None else self.inline(key, in_brackets=False) + ":"
        return lead + self.after_mark(key, value, indent, spread=spread)

    def entries(self, value: Json, indent: str) -> str:
        """Write a mapping or a list in block style. The first line is not indented."""
        if isinstance(value, dict):
            entries = [self.entry(key, item, indent) for key, item in value.items()]
        else:
            entries = [self.entry(None, item, indent) for item in value]
        return f"\n{indent}".join(entries)

    def after_mark(self, key: str | None, value: Json, indent: str, was: str = "", *, spread: bool = False) -> str:
        """Write what follows the `:` or `-` of an entry.

        `was` is the style of the scalar that it replaces. With `spread`, a collection takes several lines even if it
        would fit on one.
        """
        line = " " + self.inline(value, was, in_brackets=False)
        fits = len(f"{indent}{key or ''}:{line}") <= WIDTH
        if isinstance(value, str):
            wanted = was
            if not wanted and not fits:
                wanted = ">"
            return self.block_text(value, indent + self.step, wanted) or line
        if not isinstance(value, dict | list) or not value:
            return line
        if fits and not spread and not _wants_lines(key, value):
            return line
        if key is None:
            return " " + self.entries(value, indent + "  ")
        inner = indent
        if isinstance(value, dict) or self.indents_lists:
            inner += self.step
        return f"\n{inner}{self.entries(value, inner)}"

    def block_text(self, text: str, indent: str, wanted: str) -> str | None:
        """Write text as a `>` block if that is `wanted` and possible, or else as a `|` block.

        Return None if the text cannot be a block, or if it has one line and no block is wanted.
        """
        if not self.blocks or _UNSAFE.search(text) or not text[:1].strip() or text.endswith("\n\n"):
            return None
        chomp = "" if text.endswith("\n") else "-"
        body = text.removesuffix("\n")
        if wanted == ">" and _FOLDABLE.fullmatch(text):
            width = max(WIDTH - len(indent), 20)
            mark = ">"
            lines = textwrap.wrap(body, width, break_long_words=False, break_on_hyphens=False)
        elif wanted == "|" or "\n" in text:
            mark = "|"
            lines = body.split("\n")
        else:
            return None
        return f" {mark}{chomp}" + "".join(f"\n{indent}{line}" if line else "\n" for line in lines)


def _is_plain(text: str) -> bool:
    """Say whether text needs no quotes, even for other readers of YAML, to which `yes` and `007` are not text."""
    if not text or _NOT_PLAIN.search(text) or not text.isprintable():
        return False
    readings = yaml.SafeLoader.yaml_implicit_resolvers.get(text[0], ())
    return not any(pattern.match(text) for _, pattern in readings) and load_yaml(f"- {text}") == [text]


def _wants_lines(key: str | None, value: Json) -> bool:
    if key in _SPREAD_OUT or any(isinstance(member, str) and "\n" in member for member in _members(value)):
        return True
    if isinstance(value, list):
        return _depth(value) > 1
    return "properties" in value or (key == "config" and len(value) > 1)


def _depth(value: Json) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, _members(value)), default=0)


def _members(collection: dict[str, Json] | list[Json]) -> list[Json]:
    if isinstance(collection, dict):
        return list(collection.values())
    return collection
