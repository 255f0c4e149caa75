"""Gives PostgreSQL the shared statements and their values, and gets back what SQLite would have given."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.types.numeric import Int8BinaryDumper, IntLoader

from workbench.values import clean_text

_PLACEHOLDER = re.compile(r"'[^']*'|::|\?(?P<number>\d*)|:(?P<name>\w+)")

# PostgreSQL's text cannot hold NUL. It is escaped with another control character, which JSON never holds either. So an
# event's `data` is stored byte for byte as it was hashed, and all other text reads back unchanged and sorts as before.
_ESCAPE = "\x01"
_ESCAPED_NUL = "\x01\x02"
_ESCAPED_ESCAPE = "\x01\x03"


class _TextDumper(Dumper):
    oid = psycopg.postgres.types["text"].oid

    def dump(self, obj: str) -> bytes:
        return clean_text(obj).replace(_ESCAPE, _ESCAPED_ESCAPE).replace("\0", _ESCAPED_NUL).encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return text.replace(_ESCAPED_NUL, "\0").replace(_ESCAPED_ESCAPE, _ESCAPE) if _ESCAPE in text else text


class _FlagDumper(Dumper):
    oid = psycopg.postgres.types["int8"].oid

    def dump(self, obj: bool) -> bytes:
        return b"1" if obj else b"0"


ADAPTERS = AdaptersMap(psycopg.adapters)
ADAPTERS.register_dumper(str, _TextDumper)
ADAPTERS.register_dumper(bool, _FlagDumper)
ADAPTERS.register_dumper(int, Int8BinaryDumper)  # One width, so that each statement is prepared only once.
ADAPTERS.register_loader("text", _TextLoader)
ADAPTERS.register_loader("numeric", IntLoader)  # The sum of integers.


def bind(sql: str, parameters: Any) -> tuple[str, list[object]]:
    """Turn a statement with SQLite's placeholders into one with `$1`, and list its values in that order."""
    numbered, names = _number_placeholders(sql)
    if isinstance(parameters, Mapping):
        return numbered, [parameters[name] for name in names]
    return numbered, list(parameters)


@lru_cache(maxsize=512)
def _number_placeholders(sql: str) -> tuple[str, tuple[str, ...]]:
    names: dict[str, int] = {}
    highest = 0

    def number(found: re.Match[str]) -> str:
        nonlocal highest
        if name := found["name"]:
            return f"${names.setdefault(name, len(names) + 1)}"
        if found["number"] is None:  # a literal or a cast
            return found[0]
        position = int(found["number"] or highest + 1)
        highest = max(highest, position)
        return f"${position}"

    return _PLACEHOLDER.sub(number, sql), tuple(names)
