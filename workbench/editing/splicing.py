"""Rewrites a YAML or JSON text to hold other data, copying every part that can stay."""

import re
from typing import NamedTuple

from workbench.editing.aliases import Anchors, merged
from workbench.editing.matching import origins, same
from workbench.editing.spans import Span
from workbench.editing.writing import Style
from workbench.values import Json, JsonObject

_SPACE = re.compile(r"(?:\s+|#.*)*")
_COMMA = re.compile(r"^((?:\s|#.*\n)*),")
_REMARK = re.compile(r"[ \t]+#.*")


class _Entry(NamedTuple):
    """One item or key of a collection as it is to be."""

    origin: int | None
    """Which of the written entries it is."""
    key: str | None
    old: Json
    new: Json
    merges: bool = False


class Splicer:
    """Works from the top of the text down, once. An alias stays for as long as its anchor has the wanted value."""

    def __init__(self, text: str, style: Style) -> None:
        self._text, self._style = text, style
        self._anchors: Anchors = {}

    def rewrite(self, root: Span, old: Json, new: Json) -> str:
        text, style = self._text, self._style
        if (written := self._kept(root, old, new)) is None:
            indent = " " * self._column(root.start) if root.is_block else ""
            written = "{}" if not new else style.open_json(new, "") if style.is_json else style.entries(new, indent)
        return text[: root.start] + written + text[self._end(root) :]

    def _kept(self, span: Span, old: Json, new: Json) -> str | None:
        """The span's new text, or None if nothing of it can stay."""
        written: str | None = self._text[span.start : self._end(span)]
        if span.kind == "alias":
            return written if span.anchor in self._anchors and same(self._anchors[span.anchor], new) else None
        if span.parts and type(old) is type(new) and new:
            entries = self._keys(span, old, new) if span.kind == "mapping" else self._items(old, new)
            written = self._block(span, entries) if span.is_block else self._brackets(span, entries)
        elif not same(old, new):
            written = None
        if span.anchor:
            self._anchors[span.anchor] = new
        return written

    def _items(self, old: list[Json], new: list[Json]) -> list[_Entry]:
        found = zip(origins(old, new), new, strict=True)
        return [_Entry(origin, None, None if origin is None else old[origin], item) for origin, item in found]

    def _keys(self, span: Span, old: JsonObject, new: JsonObject) -> list[_Entry]:
        places: dict[str, int] = {}
        merge, inherited = None, {}
        for index, part in enumerate(span.parts[::2]):
            if not part.is_merge_key:
                places.setdefault(part.text, index)
            elif (offered := merged(span.parts[2 * index + 1], self._anchors)) and offered.keys() <= new.keys():
                merge, inherited = index, offered
        wanted = [key for key in new if key in places or key not in inherited or not same(inherited[key], new[key])]
        written = list(places)
        entries = []
        for key, origin in zip(wanted, origins(written, wanted), strict=True):
            stays = origin is not None and written[origin] == key
            entries.append(_Entry(places[key] if stays else None, key, old.get(key), new[key]))
        if merge is not None:
            later = (at for at, entry in enumerate(entries) if entry.origin is None or entry.origin > merge)
            entries.insert(next(later, len(entries)), _Entry(merge, "<<", None, None, merges=True))
        return entries

    def _block(self, span: Span, entries: list[_Entry]) -> str:
        """The comments right above an item go with it. Those above a key, or set off by a blank line, stay."""
        text, values = self._text, _values(span)
        ends = [self._line_end(value.end) for value in values]
        starts = [span.start, *(self._skip(end) for end in ends[:-1])]
        indent = " " * self._column(span.start)
        above = ["", *(text[end + 1 : at - self._column(at)] for end, at in zip(ends, starts[1:], strict=False))]
        if span.kind == "list":
            for gone in set(range(len(values))) - {entry.origin for entry in entries}:
                rest = _without_own_comments("\n" + above[gone], len(indent))[1:]
                above[gone] = rest if rest.strip() else ""
        spread = span.kind == "list" and all(value.is_block for value in values)
        lines, passed = [], 0
        for entry in entries:
            if entry.origin is None:
                lines.append(f"{indent}{self._style.entry(entry.key, entry.new, indent, spread=spread)}\n")
                continue
            at, start = entry.origin, starts[entry.origin]
            mark = start + 1 if span.kind == "list" else self._skip(span.parts[2 * at].end) + 1
            lines += [*above[passed : at + 1], indent, text[start:mark]]
            lines += [self._after_mark(mark, values[at], entry, indent), "\n"]
            passed = at + 1
        lines += [comments for comments in above[passed:] if comments.strip()]
        return "".join(lines).lstrip().removesuffix("\n")

    def _after_mark(self, mark: int, span: Span, entry: _Entry, indent: str) -> str:
        text, style, end = self._text, self._style, self._line_end(span.end)
        if entry.merges:
            return text[mark:end]
        is_list = span.is_block and span.kind == "list"
        if (kept := self._kept(span, entry.old, entry.new)) is not None:
            lead = text[mark : span.start]
            if is_list and 0 not in origins(entry.old, entry.new):
                lead = _without_own_comments(lead, self._column(span.start))
            return lead + kept + text[self._end(span) : end]
        written = style.after_mark(entry.key, entry.new, indent, span.style if span.kind == "scalar" else "")
        is_text_block = span.style in ("|", ">")
        if is_text_block and isinstance(entry.new, str) and (inner := re.search(r"\n( +)\S", text[span.start : end])):
            written = style.block_text(entry.new, inner[1], span.style) or written
        anchor = f" &{span.anchor}" if span.anchor and span.kind != "alias" else ""
        if entry.key is None and anchor and "\n" in written and not isinstance(entry.new, str):
            written = f"\n{indent} {written}"
        has_header = span.is_block or is_text_block
        remark = _REMARK.search(text, mark, min(span.start, self._line_end(mark)) if is_list else span.start)
        if not remark and not span.is_block:
            remark = _REMARK.search(text, span.start if has_header else span.end, self._line_end(span.start))
        if not has_header and not remark:
            remark = _REMARK.search(text, span.end, end)
        first, newline, rest = written.partition("\n")
        if not anchor and not newline and (padding := text[mark : span.outer]) and not padding.strip(" "):
            first = padding + first[1:]
        return anchor + first + (remark[0] if remark else "") + newline + rest

    def _brackets(self, span: Span, entries: list[_Entry]) -> str:
        text, values = self._text, _values(span)
        if text[span.start] not in "[{":
            # A pair in a list, as in [a: b], has no braces of its own.
            return self._style.inline({entry.key: entry.new for entry in entries})
        starts = [part.outer for part in (span.parts[::2] if span.kind == "mapping" else span.parts)]
        gaps = [text[value.end : at] for value, at in zip(values, [*starts[1:], span.end - 1], strict=True)]
        opening, last = text[span.start : starts[0]], len(values) - 1
        space = _trailing_space(gaps[0]) if last else _trailing_space(opening) if "\n" in opening else " "
        indent = space.rpartition("\n")[2] if "\n" in space else None
        pieces = [opening]
        for place, entry in enumerate(entries):
            at, closes = entry.origin, place == len(entries) - 1
            if at is None:
                key = "" if entry.key is None else self._style.inline(entry.key) + ": "
                pieces.append(key + self._fresh(entry.new, indent))
            else:
                pieces.append(self._in_brackets(starts[at], values[at], entry, indent))
            gap = "" if at is None else gaps[at]
            if at is None or closes != (at == last):
                remark = _COMMA.sub(r"\1", gap).rstrip()
                after = _trailing_space(gaps[last]) if closes else space
                comma = "," if not closes or _COMMA.match(gaps[last]) else ""
                gap = comma + remark + (_trailing_space(gap) if remark and "\n" not in after else after)
            pieces.append(gap)
        return "".join(pieces) + text[span.end - 1]

    def _in_brackets(self, start: int, span: Span, entry: _Entry, indent: str | None) -> str:
        lead = self._text[start : span.start]
        if entry.merges:
            return self._text[start : span.end]
        if (kept := self._kept(span, entry.old, entry.new)) is not None:
            return lead + kept
        if span.start == span.end:
            lead = "" if entry.key is None else f"{self._style.inline(entry.key)}: "
            lead += f"&{span.anchor} " if span.anchor else ""
        return lead + self._fresh(entry.new, indent, span.style)

    def _fresh(self, value: Json, indent: str | None, quote: str = "") -> str:
        style = self._style
        return style.spread_json(value, indent) if style.is_json and indent is not None else style.inline(value, quote)

    def _end(self, span: Span) -> int:
        return self._line_end(span.end) if span.is_block else span.end

    def _line_end(self, at: int) -> int:
        return self._text.index("\n", at)

    def _column(self, at: int) -> int:
        return at - self._text.rfind("\n", 0, at) - 1

    def _skip(self, at: int) -> int:
        """Past spaces and comments."""
        found = _SPACE.match(self._text, at)
        return found.end() if found else at


def _values(span: Span) -> list[Span]:
    return span.parts[1::2] if span.kind == "mapping" else span.parts


def _without_own_comments(before: str, column: int) -> str:
    """`before` leads up to an item. A comment that is indented further than the item belongs to the one above."""
    return re.sub(rf"(?<=\n)(?: {{0,{column}}}#.*\n)+(?= *\Z)", "", before)


def _trailing_space(text: str) -> str:
    return text[len(text.rstrip()) :]
