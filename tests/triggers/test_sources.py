"""What is made of odd mail, and of the clock."""

from datetime import datetime
from email import message_from_bytes, policy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.intake import mail
from workbench.definitions.triggers import Cron
from workbench.triggers.cron import Schedule
from workbench.triggers.mail import read_mail
from workbench.values import to_json


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"Content-Type: text/plain; charset=iso-8859-1\n\nGr\xf6\xdfe", "Größe"),
        (b"Content-Type: text/plain; charset=iso-8859-1\n\nIt\x92s \x8050", "It\u2019s €50"),
        (b"Content-Type: text/plain; charset=gb2312\n\n" + "朱镕基".encode("gbk"), "朱镕基"),
        (b"Content-Type: text/plain; charset=no-such\n\nGr\xc3\xb6\xc3\x9fe", "Größe"),
        (b"Content-Type: text/plain; charset=rot13\n\nplain", "plain"),
        (b"Content-Type: text/plain; charset=utf-8\n\nGr\xf6e", "Gr\ufffde"),
        (b"Subject: none declared\r\n\r\nGr\xc3\xb6\xc3\x9fe\r\ntwo\r\n", "Größe\ntwo"),
        (b"Content-Type: text/html\n\n<style>p{}</style><p>A &amp; <b>B</b></p><p>C</p>", "A & B\n\nC"),
        (b"Subject: old line ends\r\rone\rtwo\r", "one\ntwo"),
        (b"\xef\xbb\xbfSubject: saved by an editor\r\n\r\nHello", "Hello"),
        (b"Content-Type: text/html\n\n<!-- nothing -->", ""),
        (b"Content-Type: multipart/mixed; boundary=lost\n\nonly text", "only text"),
        (b"Content-Type: image/png\n\nnot text", ""),
    ],
)
def test_the_text_of_a_mail(raw, text):
    arrival = read_mail(raw)
    assert (arrival.data["text"], arrival.fault) == (text, None)


def test_headers_are_decoded_and_stay_on_one_line():
    head = 'From: "Zoë <a@\nSubject: =?utf-8?q?Hi=0D=0ABcc:_x?=\nMessage-ID: <\nDate: Fri, 25 Dec 2026 09:00 +0100\n\n'
    assert read_mail(head.encode()).data == {
        "from": '"Zoë <a@',
        "to": "",
        "subject": "Hi Bcc: x",
        "date": "2026-12-25T09:00:00+01:00",
        "message_id": "<",
        "text": "",
    }


@pytest.mark.parametrize(
    ("written", "sender"),
    [
        ("=?utf-8?q?M=C3=BCller=2C_J=C3=B6rg?= <j@x.example>", '"Müller, Jörg" <j@x.example>'),
        ("=?utf-8?q?boss=40y=2Eexample=2C?=\n <j@x.example>", '"boss@y.example," <j@x.example>'),
        ('"Müller, Jörg" <j@x.example>', '"Müller, Jörg" <j@x.example>'),
        ("Zoë <z@x.example>", "Zoë <z@x.example>"),
    ],
)
def test_a_sender_stays_one_address(written, sender):
    assert read_mail(f"From: {written}\n\nHello".encode()).data["from"] == sender


def test_a_forwarded_mail_gives_its_text_and_files():
    outer = message_from_bytes(mail("Fwd", "See below"), policy=policy.default)
    outer.add_alternative("<p>The same in HTML</p>", subtype="html")
    outer.add_attachment(message_from_bytes(mail("Inner", "It broke", files=[("é.log", b"x")]), policy=policy.default))
    arrival = read_mail(bytes(outer))
    assert arrival.data["text"].startswith("See below\n\n--- Forwarded message ---\nFrom: Ana")
    assert arrival.data["text"].endswith("Subject: Inner\n\nIt broke")
    assert [(file.name, file.data) for file in arrival.files] == [("é.log", b"x")]


def test_a_mail_nested_beyond_reading_is_kept_with_its_headers():
    arrival = read_mail(b"Subject: deep\n" + b"Content-Type: message/rfc822\n\n" * 2000)
    assert arrival.data["subject"] == "deep" and "cannot be read" in arrival.fault


@pytest.mark.parametrize(("value", "passed_over"), [("auto-generated", True), ("No (by hand)", False)])
def test_automatic_mail_is_passed_over(value, passed_over):
    assert bool(read_mail(mail("x", Auto_Submitted=value)).passed_over) == passed_over


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 700), st.sampled_from(b"\xff \n \" =? * \0 ; '".split(b" ")))))
def test_any_damaged_mail_gives_an_event(damage):
    raw = bytearray(mail("Größe", "Größe", files=[("é.png", b"x")]).replace(b"==", b"b"))
    for place, piece in damage:
        raw[place:place] = piece
    data = read_mail(bytes(raw)).data
    assert to_json(data) == data


def events_at(at, zone, looks):
    times = [datetime.fromisoformat(look).timestamp() for look in looks]
    cursor, found = None, []
    for now in times:
        poll = Schedule(Cron(at=at, zone=zone), lambda now=now: now).poll(cursor)
        cursor = poll.cursor
        found += [arrival.data["at"] for arrival in poll.arrivals]
    return found


def test_missed_times_give_one_event_and_a_new_schedule_none():
    looks = ["2026-06-01T12:00Z", "2026-06-09T12:00Z", "2026-06-09T13:00Z"]
    assert events_at("@daily", "Europe/Lisbon", looks) == ["2026-06-09T00:00:00+01:00"]


@pytest.mark.parametrize(
    ("day", "expected"), [("2026-03-29", "2026-03-29T02:00:00+01:00"), ("2026-10-25", "2026-10-25T01:30:00+01:00")]
)
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(day, expected):
    looks = [f"{day}T0{hour}:{minute}5Z" for hour in range(4) for minute in range(6)]
    assert events_at("30 1 * * *", "Europe/Lisbon", looks) == [expected]
