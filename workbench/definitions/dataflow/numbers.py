"""The numbers worth trying against some constants: one for each way in which comparisons with them can come out."""

import math
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise

from workbench.definitions.dataflow.shapes import BOUNDS, Variant, bound, is_number, within
from workbench.values import Json

_LARGEST = 2**53


def numbers_around(variant: Variant, constants: Iterable[Json]) -> list[float]:
    """The most telling come first: just under each constant, at it, and just over."""
    bounds = (bound(variant, keyword) for keyword in BOUNDS)
    marks = list(dict.fromkeys(mark for mark in (*constants, *bounds, 0) if mark is not None and is_number(mark)))
    found: list[float] = []
    for mark in marks:
        if variant.kind == "integer" or abs(mark) >= _LARGEST:
            found += (math.ceil(mark) - 1, math.floor(mark), math.floor(mark) + 1)
        else:
            written = Decimal(str(mark))
            step = Decimal(10) ** min(-2, int(written.as_tuple().exponent))
            found += (float(written - step), mark, float(written + step))
    if variant.kind != "integer":
        ordered = sorted(mark for mark in marks if abs(mark) < _LARGEST)
        found += [(low + high) / 2 for low, high in pairwise(ordered)] + [ordered[0] - 1, ordered[-1] + 1]
    return list(filter(within(variant), dict.fromkeys(found)))
