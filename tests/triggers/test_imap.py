"""IMAP, against Dovecot."""

import contextlib

import pytest

from tests.support import dovecot
from tests.support.intake import mail, set_triggers

pytestmark = pytest.mark.skipif(not dovecot.is_usable(), reason="needs Dovecot 2.3: apt-get install dovecot-imapd")


@pytest.fixture
def server(monkeypatch):
    with contextlib.ExitStack() as stack:
        started = dovecot.Dovecot(stack)
        monkeypatch.setenv("MAIL_PASSWORD", dovecot.PASSWORD)
        monkeypatch.setenv("SSL_CERT_FILE", str(started.certificate))
        yield started


def watch(ws, server, **keys):
    imap = {"host": "127.0.0.1", "port": server.tls_port, "user": "help", "password_env": "MAIL_PASSWORD"} | keys
    set_triggers(ws, mail={"imap": imap, "input": "{{input.subject}}"})


async def error_after_poll(bench):
    await bench.poll_triggers()
    [status] = await bench.triggers()
    return status["error"]


async def test_new_mail_runs_once_and_stays_unread(ws, bench, server):
    watch(ws, server)
    server.deliver(mail("old and read"), flags=r"(\Seen)")
    server.deliver(mail("Größe"), mail("away", Auto_Submitted="auto-replied"))
    assert len(await bench.poll_triggers()) == 1
    assert await bench.poll_triggers() == []

    server.deliver(mail("read before the poll"), flags=r"(\Seen)")
    server.deliver(mail("Größe"))
    await bench.poll_triggers()
    assert ws.marks() == ["Größe", "read before the poll"]
    assert server.unread() == 3


async def test_a_renumbered_mailbox_repeats_nothing(ws, bench, server):
    watch(ws, server, folder="Help desk", port=server.port, tls="starttls")
    assert "cannot open the folder 'Help desk'" in await error_after_poll(bench)
    for subjects in (["one", "two"], ["three", "one"]):
        with server.session() as client:
            client.delete('"Help desk"')
            client.create('"Help desk"')
        server.deliver(*map(mail, subjects), folder='"Help desk"')
        assert await error_after_poll(bench) is None
    assert sorted(ws.marks()) == ["one", "three", "two"]


async def test_a_backlog_is_read_in_parts(ws, bench, server, monkeypatch):
    monkeypatch.setattr("workbench.triggers.base._BATCH_EVENTS", 2)
    watch(ws, server, port=server.port, tls=False)
    for number in range(9):
        server.deliver(mail(str(number)), flags=r"(\Seen)" if number % 2 else None)
    await bench.poll_triggers()
    assert sorted(ws.marks()) == ["0", "2", "4", "6", "8"]


async def test_each_fault_is_named_and_the_mail_runs_once_it_is_mended(ws, bench, server, monkeypatch):
    server.deliver(mail("one"))
    watch(ws, server, host="localhost")
    assert "certificate of localhost" in await error_after_poll(bench)
    watch(ws, server, port=server.port)
    assert "Check `host`, `port` and `tls`" in await error_after_poll(bench)
    watch(ws, server, user="plain")
    assert "refused the login of 'plain'" in await error_after_poll(bench)
    for keys in ({}, {"port": server.port, "tls": "starttls"}):
        watch(ws, server, **keys)
        with monkeypatch.context() as patched:
            patched.delenv("SSL_CERT_FILE")
            assert "is not trusted" in await error_after_poll(bench)
    assert ws.marks() == []

    assert await error_after_poll(bench) is None
    assert ws.marks() == ["one"]
    assert not any(dovecot.PASSWORD.encode() in file.read_bytes() for file in bench.home.glob("runs.db*"))
