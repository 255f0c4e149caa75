"""JSON values: the only kind of data that moves between steps."""

import hashlib
import json
import math
import re
from typing import Any, TypeAlias

Json: TypeAlias = Any
"""A user's or a model's value, whose shape workbench cannot know. Our own records have types of their own."""
JsonObject: TypeAlias = dict[str, Any]

MAX_DEPTH = 64
MAX_INPUT_BYTES = 16 * 1024 * 1024
MAX_BATCH_BYTES = 256 * 1024 * 1024
"""For all of a batch's items as JSON, in which a table's column names stand once for every row."""
MAX_ITEMS = 100_000
MICROS_PER_DOLLAR = 1_000_000

_MAX_INTEGER_BITS = 13_000  # Python refuses to write or read more than 4,300 digits
_PANDAS_TYPES = ("DataFrame", "Series", "NAType", "NaTType")
_SURROGATE = re.compile("[\ud800-\udfff]")

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def as_text(value: Json) -> str:
    """Return text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def digest(value: Json) -> str:
    """Return the SHA-256 of a value's JSON. The order of keys counts."""
    return hashlib.sha256(compact(value).encode()).hexdigest()


def to_micros(dollars: float) -> int:
    """Convert dollars to millionths of a dollar, the unit in which all money is counted."""
    return round(dollars * MICROS_PER_DOLLAR)


def clean_text(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def to_json(value: object, depth: int = 0) -> Json:
    """Return a copy of the value that reads back from the store unchanged. Raises ValueError if there is none."""
    if value is None or type(value) is bool:
        return value
    if type(value) is int:
        if value.bit_length() > _MAX_INTEGER_BITS:
            raise ValueError("it holds a number with thousands of digits")
        return value
    if type(value) is str:
        return clean_text(value)
    if type(value) is float:
        return value if math.isfinite(value) else None
    if depth >= MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {as_text(to_json(key, depth + 1)): to_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item, depth + 1) for item in value]

    from pydantic_core import to_json as serialise

    try:
        if _is_from_pandas(value):  # Pydantic would take its missing time for a datetime, and fail to write it.
            return to_json(_from_pandas(value), depth + 1)
        return to_json(json.loads(serialise(value, fallback=_plain)), depth + 1)
    except ValueError:
        raise ValueError(f"a value of type {type(value).__name__} cannot be written as JSON") from None


def _plain(value: Any) -> object:
    """Turn a number or an array of numpy, or of a library that follows it, into Python's own values."""
    if _is_from_pandas(value):
        return to_json(value)
    if not hasattr(type(value), "tolist"):
        raise ValueError
    if str(getattr(value, "dtype", "")).startswith("datetime64"):
        return _times(value.astype(str).tolist())  # As a list, numpy's finest times are counts of nanoseconds.
    return value.tolist()


def _times(written: Json) -> Json:
    if isinstance(written, list):
        return [_times(each) for each in written]
    return None if written == "NaT" else written


def _is_from_pandas(value: object) -> bool:
    """Tell whether it is a table, a column or a missing value of pandas, which only the user's own code imports."""
    return any(kind.__name__ in _PANDAS_TYPES and kind.__module__.startswith("pandas") for kind in type(value).__mro__)


def _from_pandas(value: Any) -> object:
    """Give a table as a list of rows, and a column as an object by label. Mere row numbers are left out."""
    if not hasattr(value, "index"):
        return None
    labels = value.index
    is_numbered = labels.names == [None] and labels.dtype.kind in "iu"
    if value.ndim == 1 and is_numbered and list(labels) == list(range(len(labels))):
        return value.tolist()
    if value.ndim == 1 and labels.is_unique:
        return value.to_dict()
    table = value if value.ndim == 2 and is_numbered else value.reset_index()
    if not table.columns.is_unique:
        raise ValueError
    return table.to_dict("records")


def parse_json(text: str) -> Json:
    """Read strict JSON, which has no NaN or Infinity. Raises ValueError with the reason."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        return to_json(json.loads(text, parse_constant=refuse))
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep") from None
