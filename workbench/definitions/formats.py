"""Checks the text formats of JSON Schema, each by the grammar of the RFC that defines it."""

import ipaddress
import re
from collections.abc import Callable
from datetime import date

from workbench.definitions.patterns import from_ecma, pattern_fault

_MINUTES_A_DAY = 24 * 60
_LONGEST_HOSTNAME = 253
_LONGEST_MAILBOX = 64

# RFC 3339. A duration may leave out any part, as in ISO 8601, and its seconds may have a fraction.
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = (
    r"(?P<hour>[01]\d|2[0-3]):(?P<minute>[0-5]\d):(?P<second>[0-5]\d|60)(\.\d+)?"
    r"([Zz]|(?P<sign>[-+])(?P<zone_hour>[01]\d|2[0-3]):(?P<zone_minute>[0-5]\d))"
)
_DURATION = r"P(\d+W|(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?)"

# RFC 1123, RFC 5321 and RFC 4122.
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_MAILBOX = rf'{_ATOM}(\.{_ATOM})*|"([ !#-\[\]-~]|\\[ -~])*"'
_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# RFC 3986.
_URI_CHARACTER = r"(?:[\w.~!$&'()*+,;=-]|%[0-9A-Fa-f]{2})"
_PATH_CHARACTER = rf"(?:{_URI_CHARACTER}|[:@/])"
_AUTHORITY = rf"((?:{_URI_CHARACTER}|:)*@)?(\[(?P<address>[^\]]*)\]|{_URI_CHARACTER}*)(:\d*)?"
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:"
_AFTER_SCHEME = (
    rf"(//{_AUTHORITY}(/{_PATH_CHARACTER}*)?|(?!//){_PATH_CHARACTER}*)"
    rf"(\?(?:{_PATH_CHARACTER}|\?)*)?(#(?:{_PATH_CHARACTER}|\?)*)?"
)


def format_checks() -> dict[str, Callable[[str], bool]]:
    """Return a check for each format, by name. A check refuses text by returning False or raising `ValueError`."""
    return {
        "date": _is_date,
        "time": _is_time,
        "date-time": lambda text: _is_date(text[:10]) and text[10:11] in ("T", "t") and _is_time(text[11:]),
        "duration": lambda text: bool(_match(_DURATION, text)),
        "hostname": _is_hostname,
        "email": _is_email,
        "idn-email": lambda text: _is_email(_as_ascii(text)),
        "uri": _is_uri,
        "uri-reference": _is_uri_reference,
        "iri": lambda text: _is_uri(_as_ascii(text)),
        "iri-reference": lambda text: _is_uri_reference(_as_ascii(text)),
        "uuid": lambda text: bool(_match(_UUID, text)),
        "json-pointer": lambda text: bool(_match(r"(/([^/~]|~[01])*)*", text)),
        "regex": lambda text: pattern_fault(from_ecma(text)) is None,
    }


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.ASCII)


def _as_ascii(text: str) -> str:
    """An international format allows other characters where the plain one allows a letter, so put a letter for each."""
    return re.sub(r"[^\x00-\x9f]", "x", text)


def _is_date(text: str) -> bool:
    return bool(_match(_DATE, text) and date.fromisoformat(text))


def _is_time(text: str) -> bool:
    time = _match(_TIME, text)
    if time is None:
        return False
    if time["second"] != "60":
        return True
    # A leap second can only end a day in UTC.
    minutes = int(time["hour"]) * 60 + int(time["minute"])
    if time["sign"]:
        offset = int(time["zone_hour"]) * 60 + int(time["zone_minute"])
        minutes += -offset if time["sign"] == "+" else offset
    return (minutes + 1) % _MINUTES_A_DAY == 0


def _is_hostname(text: str) -> bool:
    return len(text) <= _LONGEST_HOSTNAME and all(_match(_LABEL, label) for label in text.split("."))


def _is_email(text: str) -> bool:
    mailbox, _, host = text.rpartition("@")
    if len(mailbox) > _LONGEST_MAILBOX or not _match(_MAILBOX, mailbox):
        return False
    if literal := _match(r"\[IPv6:(.*)\]", host):
        return bool(ipaddress.IPv6Address(literal[1]))
    if literal := _match(r"\[(.*)\]", host):
        return bool(ipaddress.IPv4Address(literal[1]))
    return _is_hostname(host)


def _is_uri(text: str) -> bool:
    return _has_uri_form(_SCHEME + _AFTER_SCHEME, text)


def _is_uri_reference(text: str) -> bool:
    # Without a scheme, a colon in the first part of the path would be read as one.
    return _has_uri_form(f"({_SCHEME}|(?![^/?#]*:)){_AFTER_SCHEME}", text)


def _has_uri_form(pattern: str, text: str) -> bool:
    uri = _match(pattern, text)
    if uri is None:
        return False
    return uri["address"] is None or bool(ipaddress.IPv6Address(uri["address"]))
