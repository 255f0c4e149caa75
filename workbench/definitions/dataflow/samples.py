"""Values of a shape that differ in just the parts that a node's edges look at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, product

from workbench.definitions.dataflow.expression_shapes import Path
from workbench.definitions.dataflow.numbers import numbers_around
from workbench.definitions.dataflow.shapes import COUNT, Shape, Variant, bound
from workbench.values import Json

_ABSENT = object()
_MAX_CHOICES = 200
_MAX_LENGTH = 50
_MAX_FILLERS = 2000
_OTHER_TEXT = "something else"
_FORMATS = {
    "date": "2000-01-01",
    "time": "00:00:00Z",
    "date-time": "2000-01-01T00:00:00Z",
    "email": "a@example.com",
    "uri": "https://example.com",
}


@dataclass
class Interest:
    """The parts of a value that are read, and the constants that each is compared with."""

    constants: list[Json] = field(default_factory=list)
    parts: dict[str, "Interest"] = field(default_factory=dict)

    def add(self, path: Path, constants: Iterable[Json]) -> None:
        """A list shares its interest with its items."""
        interest = self
        for step in path:
            if isinstance(step, str):
                interest = interest.parts.setdefault(step, Interest())
        interest.constants += constants


class Sampler:
    """Samples keep the rules that a shape knows. Only the schema can say that one is valid."""

    def __init__(self, *, from_code: bool) -> None:
        self._from_code = from_code
        """Code seldom returns all that its type allows, so its free text and its optional fields are not varied."""
        self._fillers = 0

    def samples(self, shape: Shape, interest: Interest) -> Iterator[Json]:
        return chain.from_iterable(self._of_variant(variant, interest) for variant in shape)

    def _of_variant(self, variant: Variant, interest: Interest) -> Iterable[Json]:
        if variant.values is not None:
            return sorted(variant.values, key=lambda value: value not in interest.constants)
        if variant.kind in ("integer", "number"):
            return numbers_around(variant, interest.constants)
        if variant.kind == "string" and not self._from_code:
            texts = [constant for constant in interest.constants if isinstance(constant, str)]
            sized = ["x" * length for length in _lengths(interest)]
            return dict.fromkeys([*sized, _text(variant, _OTHER_TEXT), *texts, ""])
        if variant.kind == "array":
            return self._lists(variant, interest)
        return self._objects(variant, interest) if variant.kind == "object" else ()

    def _lists(self, variant: Variant, interest: Interest) -> Iterator[Json]:
        least = _least(variant, "minItems")
        items = list(islice(self.samples(variant.rest, interest), _MAX_CHOICES))
        yield from ([self._filler(variant.rest)] * length for length in _lengths(interest) if length >= least)
        yield from ([item] * max(least, 1) for item in items)
        if not least:
            yield []

    def _objects(self, variant: Variant, interest: Interest) -> Iterator[Json]:
        if variant.rest and not interest.parts.keys() <= variant.fields.keys():
            return
        choices: dict[str, list[Json]] = {}
        for name, shape in variant.fields.items():
            if name in interest.parts:
                choices[name] = list(islice(self.samples(shape, interest.parts[name]), _MAX_CHOICES))
                choices[name] += [] if _is_required(variant, name) or self._from_code else [_ABSENT]
            elif _is_required(variant, name):
                choices[name] = [self._filler(shape)]
        for values in product(*choices.values()):
            yield {name: value for name, value in zip(choices, values, strict=True) if value is not _ABSENT}

    def _filler(self, shape: Shape) -> Json:
        """For a part that no edge reads."""
        self._fillers += 1
        if not shape or self._fillers > _MAX_FILLERS:
            return None
        variant = shape[0]
        if variant.kind == "string" and variant.values is None:
            return _text(variant, "...")
        if variant.kind == "array":
            return [self._filler(variant.rest) for _ in range(_least(variant, "minItems"))]
        if variant.kind in ("integer", "number"):
            return min(self._of_variant(variant, Interest()), key=abs, default=None)
        return next(iter(self._of_variant(variant, Interest())), None)


def _is_required(variant: Variant, name: str) -> bool:
    written = variant.limits.get("required")
    return name in variant.required or (isinstance(written, list) and name in written)


def _least(variant: Variant, keyword: str) -> int:
    return min(int(bound(variant, keyword) or 0), _MAX_LENGTH)


def _lengths(interest: Interest) -> list[int]:
    length = interest.parts.get("length")
    return [int(one) for one in numbers_around(COUNT[0], length.constants) if one <= _MAX_LENGTH] if length else []


def _text(variant: Variant, text: str) -> str:
    longest = bound(variant, "maxLength")
    fitted = text.ljust(_least(variant, "minLength"), ".")[: None if longest is None else int(longest)]
    return _FORMATS.get(variant.limits.get("format", ""), fitted)
