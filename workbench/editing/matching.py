"""Works out which items of a changed list are the ones that were there before."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher

from workbench.values import Json, compact


def same(one: Json, other: Json) -> bool:
    """Compare two values more strictly than `==` does: the order of keys counts, and `true` is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return list(one) == list(other) and all(map(same, one.values(), other.values()))
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def origins(old: Sequence[Json], new: Sequence[Json]) -> list[int | None]:
    """Return, for each new item, the index of the old item that it is or was made from, or None. The indices rise."""
    found: list[int | None] = [None] * len(new)
    old_texts = [json.dumps(item, sort_keys=True) for item in old]
    new_texts = [json.dumps(item, sort_keys=True) for item in new]
    matcher = SequenceMatcher(None, old_texts, new_texts, autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        found[new_start:new_end] = _paired(old, range(old_start, old_end), new[new_start:new_end])
    return found


def _paired(old: Sequence[Json], free: range, new: Sequence[Json]) -> list[int | None]:
    """Pair the new items with the old ones in `free`: the two most alike first, then those on either side of them."""
    if len(free) == len(new):
        return list(free)
    if not free or not new:
        return [None] * len(new)
    likeness = {(i, j): _likeness(old[i], new[j]) for i in free for j in range(len(new))}
    old_index, new_index = max(likeness, key=likeness.__getitem__)
    before = _paired(old, range(free.start, old_index), new[:new_index])
    after = _paired(old, range(old_index + 1, free.stop), new[new_index + 1 :])
    return [*before, old_index, *after]


def _likeness(one: Json, other: Json) -> float:
    """Score how alike two items are. For mappings this counts the equal values, and an equal `id` counts twice."""
    if isinstance(one, dict) and isinstance(other, dict):
        return sum(2 if key == "id" else 1 for key in one if key in other and one[key] == other[key])
    return SequenceMatcher(None, compact(one), compact(other)).quick_ratio()
