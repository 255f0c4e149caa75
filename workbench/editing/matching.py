"""Which items of a changed list are the ones that were there before."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher

from workbench.values import Json, compact


def same(one: Json, other: Json) -> bool:
    """Stricter than `==`: the order of keys counts, and `true` is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return list(one) == list(other) and all(map(same, one.values(), other.values()))
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def origins(old: Sequence[Json], new: Sequence[Json]) -> list[int | None]:
    """For each new item, the index of the old one that it is or was made from. The indices rise."""
    found: list[int | None] = [None] * len(new)
    before, after = ([json.dumps(item, sort_keys=True) for item in items] for items in (old, new))
    for _, first, last, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        found[start:end] = _paired(old, range(first, last), new[start:end])
    return found


def _paired(old: Sequence[Json], free: range, new: Sequence[Json]) -> list[int | None]:
    if len(free) == len(new):
        return list(free)
    if not free or not new:
        return [None] * len(new)
    pairs = ((index, place) for index in free for place in range(len(new)))
    index, place = max(pairs, key=lambda pair: _likeness(old[pair[0]], new[pair[1]]))
    earlier = _paired(old, range(free.start, index), new[:place])
    return [*earlier, index, *_paired(old, range(index + 1, free.stop), new[place + 1 :])]


def _likeness(one: Json, other: Json) -> float:
    if isinstance(one, dict) and isinstance(other, dict):
        return sum(2 if key == "id" else 1 for key in one if key in other and one[key] == other[key])
    return SequenceMatcher(None, compact(one), compact(other)).quick_ratio()
