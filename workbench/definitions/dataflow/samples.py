"""Makes sample values of a shape, which differ only in the parts that a node's edges read."""

import math
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice, pairwise, product

from workbench.definitions.dataflow.expression_shapes import Path
from workbench.definitions.dataflow.shapes import COUNT, Shape, Variant, bound, is_number
from workbench.values import Json

_ABSENT = object()
_MAX_CHOICES = 200
_MAX_LENGTH = 50
_MAX_FILLERS = 2000
_MAX_EXACT_FLOAT = 2**53
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_OTHER_TEXT = "something else"
_FORMATS = {
    "date": "2000-01-01",
    "time": "00:00:00Z",
    "date-time": "2000-01-01T00:00:00Z",
    "email": "a@example.com",
    "uri": "https://example.com",
}


@dataclass
class Reads:
    """Records which parts of a value are read, and the constants that each is compared with."""

    constants: list[Json] = field(default_factory=list)
    parts: dict[str, "Reads"] = field(default_factory=dict)

    def add(self, path: Path, constants: Iterable[Json]) -> None:
        """Record a read at the path. Indexes are skipped, so the reads of a list are also those of its items."""
        part = self
        for key in path:
            if isinstance(key, str):
                part = part.parts.setdefault(key, Reads())
        part.constants += constants


class Sampler:
    """Makes samples that keep the rules which a shape knows. Only the schema can say that one is valid."""

    def __init__(self, *, from_code: bool) -> None:
        self._from_code = from_code
        """Code seldom returns all that its type allows, so its free text and its optional fields are not varied."""
        self._fillers = 0

    def samples(self, shape: Shape, reads: Reads) -> Iterator[Json]:
        """Yield values of the shape that differ in the parts which are read."""
        return chain.from_iterable(self._of_variant(variant, reads) for variant in shape)

    def _of_variant(self, variant: Variant, reads: Reads) -> Iterable[Json]:
        if variant.values is not None:
            return sorted(variant.values, key=lambda value: value not in reads.constants)
        if variant.kind in ("integer", "number"):
            return numbers_around(variant, reads.constants)
        if variant.kind == "string" and not self._from_code:
            texts = [constant for constant in reads.constants if isinstance(constant, str)]
            sized = ["x" * length for length in _lengths(reads)]
            return dict.fromkeys([*sized, _text(variant, _OTHER_TEXT), *texts, ""])
        if variant.kind == "array":
            return self._lists(variant, reads)
        if variant.kind == "object":
            return self._objects(variant, reads)
        return ()

    def _lists(self, variant: Variant, reads: Reads) -> Iterator[Json]:
        least = _least(variant, "minItems")
        items = list(islice(self.samples(variant.rest, reads), _MAX_CHOICES))
        for length in _lengths(reads):
            if length >= least:
                yield [self._filler(variant.rest)] * length
        for item in items:
            yield [item] * max(least, 1)
        if least == 0:
            yield []

    def _objects(self, variant: Variant, reads: Reads) -> Iterator[Json]:
        if variant.rest and not reads.parts.keys() <= variant.fields.keys():
            return  # A field is read that the schema allows but does not describe, so nothing is known of it.
        choices: dict[str, list[Json]] = {}
        for name, shape in variant.fields.items():
            if name in reads.parts:
                choices[name] = list(islice(self.samples(shape, reads.parts[name]), _MAX_CHOICES))
                if not _is_required(variant, name) and not self._from_code:
                    choices[name].append(_ABSENT)
            elif _is_required(variant, name):
                choices[name] = [self._filler(shape)]
        for values in product(*choices.values()):
            yield {name: value for name, value in zip(choices, values, strict=True) if value is not _ABSENT}

    def _filler(self, shape: Shape) -> Json:
        """Return some small value of the shape, for a part that no edge reads."""
        self._fillers += 1
        if not shape or self._fillers > _MAX_FILLERS:
            return None
        variant = shape[0]
        if variant.kind == "string" and variant.values is None:
            return _text(variant, "...")
        if variant.kind == "array":
            return [self._filler(variant.rest) for _ in range(_least(variant, "minItems"))]
        if variant.kind in ("integer", "number"):
            return min(self._of_variant(variant, Reads()), key=abs, default=None)
        return next(iter(self._of_variant(variant, Reads())), None)


def numbers_around(variant: Variant, constants: Iterable[Json]) -> list[float]:
    """List numbers of the variant that cover every way in which comparing it with the constants can come out.

    The most telling come first: just under each constant, at it, and just over.
    """
    bounds = {keyword: limit for keyword in _BOUNDS if (limit := bound(variant, keyword)) is not None}
    pivots = list(dict.fromkeys(filter(is_number, (*constants, *bounds.values(), 0))))
    found: list[float] = []
    for pivot in pivots:
        if variant.kind == "integer" or abs(pivot) >= _MAX_EXACT_FLOAT:
            found += (math.ceil(pivot) - 1, math.floor(pivot), math.floor(pivot) + 1)
        else:
            # Decimal keeps the neighbours as short as the constant: 0.69 and 0.71 for 0.7.
            written = Decimal(str(pivot))
            step = Decimal(10) ** min(-2, int(written.as_tuple().exponent))
            found += (float(written - step), pivot, float(written + step))
    if variant.kind != "integer":
        ordered = sorted(pivot for pivot in pivots if abs(pivot) < _MAX_EXACT_FLOAT)
        found += [(low + high) / 2 for low, high in pairwise(ordered)]
        found += [ordered[0] - 1, ordered[-1] + 1]
    for keyword, limit in bounds.items():
        satisfies = _BOUNDS[keyword]
        found = [number for number in found if satisfies(number, limit)]
    return list(dict.fromkeys(found))


def _is_required(variant: Variant, name: str) -> bool:
    written = variant.limits.get("required")
    return name in variant.required or (isinstance(written, list) and name in written)


def _least(variant: Variant, keyword: str) -> int:
    return min(int(bound(variant, keyword) or 0), _MAX_LENGTH)


def _lengths(reads: Reads) -> list[int]:
    """List the lengths that are worth trying, if `.length` is read."""
    if "length" not in reads.parts:
        return []
    lengths = numbers_around(COUNT[0], reads.parts["length"].constants)
    return [int(length) for length in lengths if length <= _MAX_LENGTH]


def _text(variant: Variant, text: str) -> str:
    """Fit the text to the variant's format or length."""
    text = text.ljust(_least(variant, "minLength"), ".")
    if (longest := bound(variant, "maxLength")) is not None:
        text = text[: int(longest)]
    return _FORMATS.get(variant.limits.get("format", ""), text)
