"""The arguments and results of `Client` as JSON. Reading goes by their type hints, and needs no pydantic.

A dataclass is an object, a named tuple is an array, and bytes are base64. Fields that the reader does not know are
passed over, so that a terminal can be a little older than its server.
"""

import base64
import dataclasses
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from workbench.records.events import BaseEvent, Event, make_event
from workbench.records.news import Lagged, News, StreamedText
from workbench.values import Json, JsonObject

_hints = cache(get_type_hints)


def encode(value: Any) -> Json:
    """Return a value as JSON."""
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, BaseEvent):
        fields = {"run_id": value.run_id, "seq": value.seq, "path": value.path, "at": value.at, "data": value.data}
        return {"type": value.type, **fields}
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Path):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        # Whether a definition's key was written at all can decide what it means.
        return value.model_dump(mode="json", exclude_unset=True, by_alias=True)
    return [encode(item) for item in value]


def decode(hint: Any, data: Json) -> Any:
    """Read back what `encode` made of a value of this type."""
    if data is None:
        return None
    if hint == Event:
        return make_event(**data)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        kinds = [kind for kind in arguments if kind is not NoneType]
        return decode(kinds[0], data) if len(kinds) == 1 else data
    if origin in (list, tuple, set, frozenset):
        return origin(decode(arguments[0], item) for item in data)
    if origin is dict:
        return {key: decode(arguments[1], item) for key, item in data.items()}
    kind = origin or hint
    return _instance(kind, data) if isinstance(kind, type) else data


def encode_news(news: News) -> JsonObject:
    """Return what a watcher is told as JSON. Its `type` tells the kinds apart."""
    if isinstance(news, StreamedText):
        return {"type": news.kind, "path": news.path, "text": news.text}
    if isinstance(news, Lagged):
        return {"type": "lagged"}
    return dict(encode(news))


def decode_news(data: JsonObject) -> News:
    """Read back what `encode_news` made."""
    if data["type"] in ("text", "reasoning"):
        return StreamedText(data["path"], data["type"], data["text"])
    if data["type"] == "lagged":
        return Lagged()
    return make_event(**data)


def _instance(kind: Any, data: Json) -> Any:
    if kind is bytes:
        return base64.b64decode(data)
    if issubclass(kind, Enum | Path):
        return kind(data)
    if issubclass(kind, tuple):
        return kind(*map(decode, _hints(kind).values(), data))
    if hasattr(kind, "__dataclass_fields__"):
        return kind(**{name: decode(hint, data[name]) for name, hint in _hints(kind).items() if name in data})
    if hasattr(kind, "model_validate"):
        return kind.model_validate(data)
    return data
