"""What a person sees on one page of a PDF: its printed text, and what was filled in or written on it."""

import unicodedata
from typing import Any

from pypdf import PageObject
from pypdf.constants import AnnotationFlag, FieldDictionaryAttributes
from pypdf.generic import ArrayObject, DictionaryObject, StreamObject, create_string_object, is_null_or_none

from workbench.values import clean_text

# Only ligatures are spelt out. To normalise all the text would also turn 10² into 102.
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_UNSEEN = AnnotationFlag.HIDDEN | AnnotationFlag.NO_VIEW
_MAX_FIELD_DEPTH = 32


def printed_text(page: PageObject) -> str:
    """Return the text that is part of the page itself."""
    return _plain(page.extract_text())


def filled_in(page: PageObject) -> list[str]:
    """Return a line for each form field that has a value, and for each box of text that was put on the page."""
    lines = []
    for reference in page.annotations or ():
        annotation = reference.get_object()
        if not isinstance(annotation, DictionaryObject) or _entry([annotation], "/F", 0) & _UNSEEN:
            continue
        kind = _entry([annotation], "/Subtype")
        if kind == "/Widget":
            lines.append(_field_line(annotation))
        elif kind == "/FreeText":
            lines.append(_as_text(_entry([annotation], "/Contents", "")))
    return list(dict.fromkeys(_plain(line) for line in lines if line.strip()))


def has_marks(page: PageObject) -> bool:
    """Tell whether anything may be drawn on the page. It is not if the page has only text operators with no text."""
    contents = page.get_contents()
    if contents is None:
        return False
    painting = {b"Do", b"INLINE IMAGE", b"sh", b"f", b"f*", b"F", b"B", b"B*", b"b", b"b*", b"S", b"s"}
    return any(operator in painting for _operands, operator in contents.operations)


def _field_line(widget: DictionaryObject) -> str:
    # A field has each entry from the nearest of its ancestors that gives it.
    family = [widget]
    while isinstance(parent := _entry(family[-1:], "/Parent"), DictionaryObject) and len(family) < _MAX_FIELD_DEPTH:
        family.append(parent)
    value = _shown_value(family)
    label = _as_text(_entry(family, "/TU") or _entry(family, "/T", "Field"))
    return f"{label}: {value}" if value.strip() else ""


def _shown_value(family: list[DictionaryObject]) -> str:
    value = _entry(family, "/V", "")
    flags = _entry(family, "/Ff", 0)
    match _entry(family, "/FT"):
        case "/Sig":
            return "(signed)" if value else ""
        case "/Btn" if flags & FieldDictionaryAttributes.FfBits.Pushbutton:
            return ""
        case "/Btn":
            state = _as_text(value or _entry(family, "/AS", "")).removeprefix("/")
            return "(not ticked)" if state in ("", "Off") else state
        case "/Ch":
            # An option may be a pair: the value that is stored, and the text that is shown for it.
            options = [option.get_object() for option in _entry(family, "/Opt", ())]
            shown = {
                _as_text(pair[0]): _as_text(pair[-1]) for pair in options if isinstance(pair, ArrayObject) and pair
            }
            chosen = map(_as_text, value if isinstance(value, ArrayObject) else [value])
            return ", ".join(shown.get(each, each) for each in chosen)
        case _ if flags & FieldDictionaryAttributes.FfBits.Password:
            return ""
        case _:
            return _as_text(value)


def _entry(family: list[DictionaryObject], key: str, default: object = None) -> Any:
    return next((each[key] for each in family if key in each and not is_null_or_none(each[key])), default)


def _as_text(value: Any) -> str:
    if isinstance(value, StreamObject):
        value = create_string_object(value.get_data())
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _plain(text: str) -> str:
    return clean_text(text).translate(_LIGATURES).replace("\r\n", "\n").replace("\r", "\n").strip()
