"""A real PostgreSQL on loopback, and a relay in front of it that can lose a reply."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.support.workspace import wait_for

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name), default=None)
_TEMPLATE = "prepared"


class Postgres:
    """A server in a temporary folder. Unless it is `durable` it never syncs, which only a power cut would show."""

    def __init__(self, *, durable=False):
        self._durable = durable
        self._names = (f"test_{number}" for number in itertools.count())
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="workbench-postgres-")
        self._as_owner = {"cwd": self._folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self._as_owner["user"] = "postgres"
            shutil.chown(self._folder, "postgres")
        # ICU sorts text as a language does, like most real databases and unlike the C locale.
        options = ["-N", "-A", "trust", "-U", "desk", "-E", "UTF8", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run([PROGRAMS / "initdb", *options, "data"], check=True, capture_output=True, **self._as_owner)
        self.start()
        self.sql(self.url("postgres"), f"CREATE DATABASE {_TEMPLATE}")
        self._prepare(self.url(_TEMPLATE))
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        if self._process:
            return
        command = [PROGRAMS / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", self._folder]
        command += ["-c", "max_connections=200", *([] if self._durable else ["-F"])]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as_owner)
        self.pid = self._process.pid
        ready = [PROGRAMS / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        wait_for(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGINT)
            self._process.wait()
            self._process = None

    @contextlib.contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def url(self, database):
        return f"postgresql://desk@127.0.0.1:{self.port}/{database}"

    @contextlib.contextmanager
    def database(self, *, prepared=True):
        """Give the URL of a new database, with or without a store."""
        name = next(self._names)
        template = _TEMPLATE if prepared else "template0"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        try:
            yield self.url(name)
        finally:
            self.start()
            self.sql(self.url("postgres"), f"DROP DATABASE {name} WITH (FORCE)")

    @staticmethod
    def sql(url, statement, *parameters):
        import psycopg

        from workbench.store.postgres.dialect import ADAPTERS, bind

        options = {"options": "-c search_path=workbench", "cursor_factory": psycopg.RawCursor, "context": ADAPTERS}
        with psycopg.connect(url, autocommit=True, **options) as connection:
            cursor = connection.execute(*bind(statement, parameters))
            return cursor.fetchall() if cursor.description else []

    @staticmethod
    def _prepare(url):
        from unittest.mock import patch

        from workbench.definitions.settings import Cluster
        from workbench.store.postgres.setup import initialise

        with patch.dict(os.environ, URL=url):
            initialise(Cluster(database_env="URL"))


class Relay:
    """Passes connections on to a port. While `at_commit` is set, it is asked what becomes of each COMMIT.

    It may answer "lose the request" or "lose the reply", and either cuts that connection.
    """

    def __init__(self, port):
        self.at_commit = None
        self._target = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._target))
                is_deaf = threading.Event()
                threading.Thread(target=self._requests, args=(client, server, is_deaf), daemon=True).start()
                threading.Thread(target=self._replies, args=(client, server, is_deaf), daemon=True).start()

    def _requests(self, client, server, is_deaf):
        with contextlib.suppress(OSError):
            while data := client.recv(65536):
                fate = self.at_commit() if self.at_commit and b"COMMIT\0" in data else None
                if fate == "lose the request":
                    break
                if fate == "lose the reply":
                    is_deaf.set()
                server.sendall(data)
        with contextlib.suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)

    def _replies(self, client, server, is_deaf):
        with client, server, contextlib.suppress(OSError):
            while (data := server.recv(65536)) and not is_deaf.is_set():
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
