"""Rewrites a YAML or JSON text to hold other data, copying every part that can stay.

The splicer walks the spans of the text beside the old and the new data. An unchanged value is copied with its comments.
A changed collection is rebuilt member by member. Only what is left is written afresh, by `Style`.
"""

import re
from typing import NamedTuple

from workbench.editing.aliases import Anchors, merged_keys
from workbench.editing.matching import origins, same
from workbench.editing.spans import Span
from workbench.editing.writing import Style
from workbench.values import Json, JsonObject

_SPACE = re.compile(r"(?:\s+|#.*)*")
# The comma after a member in brackets, with any space and comments before it.
_COMMA = re.compile(r"^((?:\s|#.*\n)*),")
_COMMENT = re.compile(r"[ \t]+#.*")


class _Member(NamedTuple):
    """One item of a list, or one key of a mapping, as it is to be written."""

    origin: int | None
    """The index of the written member that it comes from, or None for a new one."""
    key: str | None = None
    old: Json = None
    new: Json = None
    is_merge: bool = False
    """Whether it is a merge key (`<<`), which is copied as it is."""


class Splicer:
    """Rewrites one text, once, from the top down. An alias stays for as long as its anchor has the wanted value."""

    def __init__(self, text: str, style: Style) -> None:
        self._text = text
        self._style = style
        self._anchors: Anchors = {}

    def rewrite(self, root: Span, old: Json, new: Json) -> str:
        """Return the whole text with the value at `root` changed from `old` to `new`."""
        written = self._kept(root, old, new)
        if written is None:
            written = self._fresh_root(root, new)
        return self._text[: root.start] + written + self._text[self._end(root) :]

    def _fresh_root(self, root: Span, new: Json) -> str:
        if not new:
            return "{}"
        if self._style.is_json:
            return self._style.open_json(new, "")
        indent = " " * self._column(root.start) if root.is_block else ""
        return self._style.entries(new, indent)

    def _kept(self, span: Span, old: Json, new: Json) -> str | None:
        """Return the span's new text, or None if nothing of it can stay."""
        written: str | None = self._text[span.start : self._end(span)]
        if span.kind == "alias":
            still_fits = span.anchor in self._anchors and same(self._anchors[span.anchor], new)
            return written if still_fits else None
        if span.parts and type(old) is type(new) and new:
            members = self._keys(span, old, new) if span.kind == "mapping" else self._items(old, new)
            written = self._block(span, members) if span.is_block else self._brackets(span, members)
        elif not same(old, new):
            written = None
        if span.anchor:
            self._anchors[span.anchor] = new
        return written

    def _items(self, old: list[Json], new: list[Json]) -> list[_Member]:
        members = []
        for origin, item in zip(origins(old, new), new, strict=True):
            old_item = None if origin is None else old[origin]
            members.append(_Member(origin, old=old_item, new=item))
        return members

    def _keys(self, span: Span, old: JsonObject, new: JsonObject) -> list[_Member]:
        """List the keys to write. A merge key stays if all that it brings in is still wanted."""
        indexes: dict[str, int] = {}
        merge_index = None
        inherited: JsonObject = {}
        for index, (name, value) in enumerate(zip(span.keys, span.values, strict=True)):
            if not name.is_merge_key:
                indexes.setdefault(name.text, index)
            elif (merged := merged_keys(value, self._anchors)) and merged.keys() <= new.keys():
                merge_index = index
                inherited = merged
        wanted = [key for key in new if key in indexes or key not in inherited or not same(inherited[key], new[key])]
        written = list(indexes)
        members = []
        for key, origin in zip(wanted, origins(written, wanted), strict=True):
            written_at = None
            if origin is not None and written[origin] == key:
                written_at = indexes[key]
            members.append(_Member(written_at, key=key, old=old.get(key), new=new[key]))
        if merge_index is not None:
            later = (at for at, member in enumerate(members) if member.origin is None or member.origin > merge_index)
            members.insert(next(later, len(members)), _Member(merge_index, key="<<", is_merge=True))
        return members

    def _block(self, span: Span, members: list[_Member]) -> str:
        """Rebuild an indented collection.

        The comments right above a removed item go with it. Those above a key, or set off by a blank line, stay.
        """
        text = self._text
        keys, values = span.keys, span.values
        is_list = span.kind == "list"
        indent = " " * self._column(span.start)
        # Where each written member starts, and the comments and blank lines above it.
        starts = [span.start]
        above = [""]
        for previous in values[:-1]:
            end = self._line_end(previous.end)
            start = self._skip(end)
            starts.append(start)
            above.append(text[end + 1 : start - self._column(start)])
        if is_list:
            for removed in set(range(len(values))) - {member.origin for member in members}:
                rest = _without_own_comments("\n" + above[removed], len(indent))[1:]
                above[removed] = rest if rest.strip() else ""
        spread = is_list and all(value.is_block for value in values)
        pieces = []
        passed = 0
        for member in members:
            origin = member.origin
            if origin is None:
                pieces.append(f"{indent}{self._style.entry(member.key, member.new, indent, spread=spread)}\n")
                continue
            dash_or_colon = starts[origin] if is_list else self._skip(keys[origin].end)
            mark = dash_or_colon + 1
            pieces += above[passed : origin + 1]
            pieces += [
                indent,
                text[starts[origin] : mark],
                self._after_mark(mark, values[origin], member, indent),
                "\n",
            ]
            passed = origin + 1
        pieces += [comments for comments in above[passed:] if comments.strip()]
        return "".join(pieces).lstrip().removesuffix("\n")

    def _after_mark(self, mark: int, span: Span, member: _Member, indent: str) -> str:
        """Return a member's text from `mark`, which is just after its `-` or `:`, to the end of its last line."""
        text = self._text
        end = self._line_end(span.end)
        if member.is_merge:
            return text[mark:end]
        kept = self._kept(span, member.old, member.new)
        if kept is None:
            return self._replacement(mark, span, member, indent)
        lead = text[mark : span.start]
        if span.is_block and span.kind == "list" and 0 not in origins(member.old, member.new):
            # The comments above a list's first item come before its span.
            lead = _without_own_comments(lead, self._column(span.start))
        return lead + kept + text[self._end(span) : end]

    def _replacement(self, mark: int, span: Span, member: _Member, indent: str) -> str:
        """Write a value afresh, with the anchor, quotes, alignment and comment of the one that it replaces."""
        text = self._text
        old_style = span.style if span.kind == "scalar" else ""
        written = self._style.after_mark(member.key, member.new, indent, old_style)
        if span.is_text_block and isinstance(member.new, str):
            old_indent = re.search(r"\n( +)\S", text[span.start : self._line_end(span.end)])
            if old_indent:
                written = self._style.block_text(member.new, old_indent[1], span.style) or written
        anchor = ""
        if span.anchor and span.kind != "alias":
            anchor = f" &{span.anchor}"
        if member.key is None and anchor and "\n" in written and not isinstance(member.new, str):
            # On the line of the first key, the anchor would belong to that key.
            written = f"\n{indent} {written}"
        first, newline, rest = written.partition("\n")
        padding = text[mark : span.outer]
        if not anchor and not newline and padding and not padding.strip(" "):
            first = padding + first[1:]
        return anchor + first + self._comment_on(mark, span) + newline + rest

    def _comment_on(self, mark: int, span: Span) -> str:
        """Find the comment that belongs to a value: before it, on its first line, or after its last line."""
        before = span.start
        if span.is_block and span.kind == "list":
            before = min(span.start, self._line_end(mark))  # Comments on later lines belong to the first item.
        stretches = [(mark, before)]
        if span.is_text_block:
            stretches.append((span.start, self._line_end(span.start)))
        elif not span.is_block:
            stretches.append((span.end, self._line_end(span.end)))
        for start, end in stretches:
            if comment := _COMMENT.search(self._text, start, end):
                return comment[0]
        return ""

    def _brackets(self, span: Span, members: list[_Member]) -> str:
        """Rebuild a collection in brackets, with the separators and comments that it had."""
        text = self._text
        values = span.values
        if text[span.start] not in "[{":
            # A pair in a list, as in [a: b], has no braces of its own.
            return self._style.inline({member.key: member.new for member in members})
        firsts = span.keys if span.kind == "mapping" else values
        starts = [first.outer for first in firsts]
        # What follows each written member, up to the next one or the closing bracket.
        gaps = [text[value.end : end] for value, end in zip(values, [*starts[1:], span.end - 1], strict=True)]
        opening = text[span.start : starts[0]]
        if len(values) > 1:
            space = _trailing_space(gaps[0])
        elif "\n" in opening:
            space = _trailing_space(opening)
        else:
            space = " "
        indent = None
        if "\n" in space:
            _, _, indent = space.rpartition("\n")
        pieces = [opening]
        for index, member in enumerate(members):
            origin = member.origin
            is_last = index == len(members) - 1
            if origin is None:
                pieces.append(self._key_in_brackets(member) + self._fresh(member.new, indent))
                pieces.append(_new_gap("", space, gaps[-1], is_last=is_last))
                continue
            pieces.append(self._in_brackets(starts[origin], values[origin], member, indent))
            was_last = origin == len(values) - 1
            if is_last == was_last:
                pieces.append(gaps[origin])
            else:
                pieces.append(_new_gap(gaps[origin], space, gaps[-1], is_last=is_last))
        return "".join(pieces) + text[span.end - 1]

    def _in_brackets(self, start: int, span: Span, member: _Member, indent: str | None) -> str:
        if member.is_merge:
            return self._text[start : span.end]
        lead = self._text[start : span.start]
        if (kept := self._kept(span, member.old, member.new)) is not None:
            return lead + kept
        if span.start == span.end:
            # The old value was left out, and its colon may have been too.
            lead = self._key_in_brackets(member)
            if span.anchor:
                lead += f"&{span.anchor} "
        return lead + self._fresh(member.new, indent, span.style)

    def _key_in_brackets(self, member: _Member) -> str:
        if member.key is None:
            return ""
        return f"{self._style.inline(member.key)}: "

    def _fresh(self, value: Json, indent: str | None, quote: str = "") -> str:
        """Write a new value in brackets. `indent` is None if the members share a line."""
        if self._style.is_json and indent is not None:
            return self._style.spread_json(value, indent)
        return self._style.inline(value, quote)

    def _end(self, span: Span) -> int:
        """Return where a value's text ends. A block collection includes the comment on its last line."""
        if span.is_block:
            return self._line_end(span.end)
        return span.end

    def _line_end(self, at: int) -> int:
        return self._text.index("\n", at)

    def _column(self, at: int) -> int:
        return at - self._text.rfind("\n", 0, at) - 1

    def _skip(self, at: int) -> int:
        """Return the first offset from `at` that is not in a space or a comment."""
        found = _SPACE.match(self._text, at)
        return found.end() if found else at


def _new_gap(old_gap: str, space: str, closing_gap: str, *, is_last: bool) -> str:
    """Write what follows a member in brackets that is new, has become the last, or is no longer the last.

    `space` is the usual space between members, and `closing_gap` is what stood before the closing bracket.
    """
    comment = _COMMA.sub(r"\1", old_gap).rstrip()
    comma = ","
    if is_last:
        space = _trailing_space(closing_gap)
        if not _COMMA.match(closing_gap):
            comma = ""
    if comment and "\n" not in space:
        space = _trailing_space(old_gap)  # A comment must end its line.
    return comma + comment + space


def _without_own_comments(before: str, column: int) -> str:
    """Remove the comments right above an item from `before`, the text that leads up to it.

    A comment that is indented further than the item belongs to the item above, and stays.
    """
    return re.sub(rf"(?<=\n)(?: {{0,{column}}}#.*\n)+(?= *\Z)", "", before)


def _trailing_space(text: str) -> str:
    return text[len(text.rstrip()) :]
