"""Carries a change of an anchored value over to its aliases, as an edit of the text would."""

from workbench.editing.matching import origins, same
from workbench.editing.spans import Span
from workbench.values import Json, JsonObject

Anchors = dict[str | None, Json]
"""The new value of each YAML anchor that has been passed so far, by its name."""


def follow_aliases(span: Span, old: Json, new: Json, anchors: Anchors) -> Json:
    """Return `new`, in which each alias that was not itself changed has its anchor's new value."""
    if span.kind == "alias":
        if same(old, new):
            return anchors.get(span.anchor, new)
        return new
    if span.kind == "list" and isinstance(old, list) and isinstance(new, list):
        new = _follow_in_list(span, old, list(new), anchors)
    elif span.kind == "mapping" and isinstance(old, dict) and isinstance(new, dict):
        new = _follow_in_mapping(span, old, dict(new), anchors)
    if span.anchor:
        anchors[span.anchor] = new
    return new


def merged_keys(span: Span, anchors: Anchors) -> JsonObject | None:
    """Return what the value of a merge key (`<<`) brings in, or None unless it names only aliases of mappings."""
    parts = span.parts if span.kind == "list" else [span]
    merged: JsonObject = {}
    for part in reversed(parts):  # In YAML, the first mapping of the list wins.
        mapping = anchors.get(part.anchor)
        if part.kind != "alias" or not isinstance(mapping, dict):
            return None
        merged |= mapping
    return merged


def _follow_in_list(span: Span, old: list[Json], new: list[Json], anchors: Anchors) -> list[Json]:
    for index, origin in enumerate(origins(old, new)):
        if origin is not None:
            new[index] = follow_aliases(span.parts[origin], old[origin], new[index], anchors)
    return new


def _follow_in_mapping(span: Span, old: JsonObject, new: JsonObject, anchors: Anchors) -> JsonObject:
    own_keys = set()
    merged = None
    for key, value in zip(span.keys, span.values, strict=True):
        if key.is_merge_key:
            merged = merged_keys(value, anchors)
        elif key.text not in own_keys:
            own_keys.add(key.text)
            if key.text in old and key.text in new:
                new[key.text] = follow_aliases(value, old[key.text], new[key.text], anchors)
    if merged is None:
        return new
    # A key that came from the merge and was not changed here follows the merged mapping: it changes or goes with it.
    inherited = {key for key in old.keys() - own_keys if key in new and same(old[key], new[key])}
    result = {key: value for key, value in new.items() if key in merged or key not in inherited}
    for name, merged_value in merged.items():
        is_added_to_anchor = name not in old and name not in new
        if name in inherited or is_added_to_anchor:
            result[name] = merged_value
    return result
