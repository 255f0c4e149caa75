"""A real IMAP server on loopback, with a certificate of its own."""

import contextlib
import grp
import imaplib
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.workspace import wait_for

PROGRAM = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
PASSWORD = 'pa"ss wörd'

CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
disable_plaintext_auth = no
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{folder}/mail/%u
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def is_usable():
    """The configuration is written for Dovecot 2.3."""
    if PROGRAM is None or shutil.which("openssl") is None:
        return False
    return subprocess.run([PROGRAM, "--version"], capture_output=True, text=True).stdout.startswith("2.3")


class Dovecot:
    def __init__(self, stack):
        # Dovecot will not handle mail as root, and another user cannot enter pytest's folders.
        account = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.folder.chmod(0o755)
        (self.folder / "mail").mkdir()
        os.chown(self.folder / "mail", account.pw_uid, account.pw_gid)
        self.certificate = self.folder / "certificate.pem"
        subprocess.run(
            shlex.split(
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
                " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
            ),
            cwd=self.folder,
            check=True,
            capture_output=True,
        )
        (self.folder / "users").write_text(f"help:{{PLAIN}}{PASSWORD}\nplain:{{PLAIN}}secret\n", "utf-8")
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
            self.port, self.tls_port = one.getsockname()[1], two.getsockname()[1]
        group = grp.getgrgid(account.pw_gid).gr_name
        config = self.folder / "dovecot.conf"
        config.write_text(CONFIG.format(user=account.pw_name, group=group, **vars(self)))
        process = stack.enter_context(subprocess.Popen([PROGRAM, "-F", "-c", config]))
        stack.callback(process.terminate)

        def is_up():
            assert process.poll() is None, "Dovecot did not start"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(is_up)

    @contextlib.contextmanager
    def session(self):
        with imaplib.IMAP4("127.0.0.1", self.port) as client:
            client.authenticate("PLAIN", lambda _: f"\0help\0{PASSWORD}".encode())
            yield client

    def deliver(self, *mails, flags=None, folder="INBOX"):
        with self.session() as client:
            for raw in mails:
                assert client.append(folder, flags, None, raw)[0] == "OK"

    def unread(self):
        with self.session() as client:
            client.select(readonly=True)
            return len(client.search(None, "UNSEEN")[1][0].split())
