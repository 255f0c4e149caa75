"""The base model and the kinds of value that several definitions share."""

import math
import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, None: 1}
_MAX_DAYS = 3650


class Model(BaseModel):
    """Validates `snake_case` data. The readers turn other spellings into that first."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, defer_build=True, strict=True)


def seconds_of(value: object) -> float:
    """Convert a duration such as `30`, `500ms` or `2h` to seconds. Raises ValueError with the reason."""
    seconds = math.nan
    if isinstance(value, str) and (found := _DURATION.fullmatch(value.strip())):
        seconds = float(found[1]) * _SECONDS[found[2]]
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = float(value)
    if not 0 < seconds < math.inf:
        raise ValueError(f"{value!r} is not a duration. Write seconds above zero, or 500ms, 30s, 5m, 2h or 3d")
    if seconds > _MAX_DAYS * _SECONDS["d"]:
        raise ValueError(f"{value!r} is longer than the limit of {_MAX_DAYS}d. For no limit, leave it out")
    return seconds


Duration = Annotated[float, BeforeValidator(seconds_of, json_schema_input_type=float | str)]
Dollars = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1)]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
