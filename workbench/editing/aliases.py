"""Carries a change of an anchored value over to its aliases, as an edit of the text would."""

from workbench.editing.matching import origins, same
from workbench.editing.spans import Span
from workbench.values import Json, JsonObject

Anchors = dict[str | None, Json]


def followed(span: Span, old: Json, new: Json, anchors: Anchors) -> Json:
    """`new`, in which each alias that was itself left alone has its anchor's new value."""
    if span.kind == "alias":
        return anchors.get(span.anchor, new) if same(old, new) else new
    if span.kind == "list" and isinstance(old, list) and isinstance(new, list):
        pairs = zip(origins(old, new), new, strict=True)
        new = [item if at is None else followed(span.parts[at], old[at], item, anchors) for at, item in pairs]
    elif span.kind == "mapping" and isinstance(old, dict) and isinstance(new, dict):
        new = _mapping(span, old, dict(new), anchors)
    if span.anchor:
        anchors[span.anchor] = new
    return new


def merged(span: Span, anchors: Anchors) -> JsonObject | None:
    """What the value of a `<<` brings in, if all that it names are still mappings."""
    parts = span.parts if span.kind == "list" else [span]
    sources = [anchors.get(part.anchor) if part.kind == "alias" else None for part in parts]
    mappings = [source for source in reversed(sources) if isinstance(source, dict)]
    if len(mappings) < len(sources):
        return None
    return {key: value for mapping in mappings for key, value in mapping.items()}


def _mapping(span: Span, old: JsonObject, new: JsonObject, anchors: Anchors) -> JsonObject:
    own, offered = set(), None
    for key, value in zip(span.parts[::2], span.parts[1::2], strict=True):
        if key.is_merge_key:
            offered = merged(value, anchors)
        elif key.text not in own:
            own.add(key.text)
            if key.text in old and key.text in new:
                new[key.text] = followed(value, old[key.text], new[key.text], anchors)
    if offered is None:
        return new
    inherited = {key for key in old.keys() - own if key in new and same(old[key], new[key])}
    kept = {key: value for key, value in new.items() if key in offered or key not in inherited}
    return kept | {key: value for key, value in offered.items() if key in inherited or key not in (*old, *new)}
