"""Events from a mailbox, which is opened read-only, so that its mail stays unread."""

import asyncio
import contextlib
import imaplib
import ssl
from typing import TYPE_CHECKING, NamedTuple

from workbench.definitions.triggers import Imap
from workbench.errors import WorkbenchError
from workbench.records.triggers import Arrival
from workbench.triggers.base import Poll, Poller, is_full, require_mail_extra, secret_in
from workbench.triggers.mail import MAX_MAIL_BYTES, read_mail
from workbench.values import Json

if TYPE_CHECKING:
    from imap_tools.mailbox import BaseMailBox

_TIMEOUT_SECONDS = 30


class _Position(NamedTuple):
    """How far a mailbox has been read."""

    mailbox: str
    """Which mailbox the numbers are of. It includes UIDVALIDITY, which changes when a server numbers its mail anew."""
    first_new: int
    """Mail with a lower UID was there before the first look, and is taken only if it is unread."""
    last_read: int


class Mailbox(Poller):
    """Gives an event for each mail that arrives in one folder of an IMAP server."""

    def __init__(self, settings: Imap) -> None:
        self._settings = settings
        self._port = settings.port or (993 if settings.tls is True else 143)

    def require_ready(self) -> None:
        """It needs its library and its password."""
        require_mail_extra("imap_tools", "IMAP")
        secret_in(self._settings.password_env)

    def poll(self, cursor: Json) -> Poll:
        """Connect, read what is new, and disconnect."""
        from imap_tools.errors import ImapToolsError, MailboxFolderSelectError

        settings = self._settings
        server = f"{settings.host}:{self._port}"
        password = secret_in(settings.password_env)
        try:
            box = self._connect()
            try:
                self._log_in(box, password)
                return self._read(box, cursor)
            finally:
                with contextlib.suppress(OSError, imaplib.IMAP4.error):
                    box.client.logout()
        except ssl.SSLCertVerificationError as error:
            advice = "Check `host`. To trust an authority of your own, name its certificate in SSL_CERT_FILE."
            message = f"The certificate of {server} is not trusted: {error.verify_message.rstrip('.')}. {advice}"
        except MailboxFolderSelectError:
            message = f"{server} cannot open the folder {settings.folder!r}. Check `folder`."
        except (OSError, ValueError, imaplib.IMAP4.error, ImapToolsError) as error:
            cause = str(error).replace(password, "(password)").rstrip(".")
            message = f"Cannot read mail from {server}: {cause}. Check `host`, `port` and `tls`."
        raise WorkbenchError(message)

    async def pause(self) -> None:
        """Wait for as long as `every` says."""
        await asyncio.sleep(self._settings.every)

    def _connect(self) -> "BaseMailBox":
        from imap_tools.mailbox import MailBox, MailBoxStartTls, MailBoxUnencrypted

        host = self._settings.host
        if not self._settings.tls:
            return MailBoxUnencrypted(host, self._port, _TIMEOUT_SECONDS)
        secured = MailBoxStartTls if self._settings.tls == "starttls" else MailBox
        # Without a context, the library would accept any certificate.
        return secured(host, self._port, _TIMEOUT_SECONDS, ssl_context=ssl.create_default_context())

    def _log_in(self, box: "BaseMailBox", password: str) -> None:
        from imap_tools.errors import MailboxLoginError

        settings = self._settings
        log_in = box.login if (settings.user + password).isascii() else box.login_utf8
        try:
            log_in(settings.user, password, initial_folder=None)
        except imaplib.IMAP4.abort:  # The connection was lost, which says nothing of the password.
            raise
        except (MailboxLoginError, imaplib.IMAP4.error):
            advice = f"Check `user`, `tls` and the password in {settings.password_env}."
            raise WorkbenchError(f"{settings.host} refused the login of {settings.user!r}. {advice}") from None

    def _read(self, box: "BaseMailBox", cursor: Json) -> Poll:
        settings = self._settings
        box.folder.set(settings.folder, readonly=True)
        _, validity = box.client.response("UIDVALIDITY")
        mailbox = f"{settings.user}@{settings.host}/{settings.folder};{validity}"
        if isinstance(cursor, dict) and cursor.get("mailbox") == mailbox:
            position = _Position(**cursor)
        else:
            position = _Position(mailbox, first_new=max(_search(box, "ALL"), default=0) + 1, last_read=0)

        def from_on(uid: int, criteria: str) -> set[int]:
            # A range that ends in * always holds the newest mail, even if that comes before its start.
            return {found for found in _search(box, f"UID {uid}:* {criteria}") if found >= uid}

        wanted = from_on(max(position.first_new, position.last_read + 1), "UNDELETED")
        if position.last_read + 1 < position.first_new:
            old = from_on(position.last_read + 1, "UNDELETED UNSEEN")
            wanted |= {uid for uid in old if uid < position.first_new}
        arrivals: list[Arrival] = []
        for uid in sorted(wanted):
            if is_full(arrivals):
                return Poll(arrivals, position._replace(last_read=uid - 1)._asdict(), has_more=True)
            if (raw := _fetch(box, uid)) is not None:
                arrivals.append(read_mail(raw))
        last_read = max(position.last_read, position.first_new - 1, *wanted)
        return Poll(arrivals, position._replace(last_read=last_read)._asdict())


def _search(box: "BaseMailBox", criteria: str) -> list[int]:
    return [int(uid) for uid in box.uids(criteria, charset=None)]


def _fetch(box: "BaseMailBox", uid: int) -> bytes | None:
    """Return a mail's own bytes, up to just over the limit, or None if it was deleted a moment ago."""
    status, parts = box.client.uid("FETCH", str(uid), f"(BODY.PEEK[]<0.{MAX_MAIL_BYTES + 1}>)")
    if status != "OK":
        raise imaplib.IMAP4.error(f"it did not hand over the mail with UID {uid}")
    return next((part[1] for part in parts if isinstance(part, tuple)), None)
