"""Temporal's development server on loopback."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess

from tests.support.workspace import wait_for

PROGRAM = shutil.which("temporal")


class Temporal:
    """It forgets every workflow when it stops."""

    def __init__(self):
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        if self._process:
            return
        command = [PROGRAM, "server", "start-dev", "--disable-config-file", "--headless", "--ip", "127.0.0.1"]
        command += ["--port", str(self.port), "--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        env = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        self._process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.pid = self._process.pid
        wait_for(lambda: self.ask("operator", "namespace", "describe", "--namespace", "default").returncode == 0)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    @contextlib.contextmanager
    def down(self):
        """Freeze it, so that it comes back with all that it knew."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def ask(self, *command):
        """Run a command of Temporal's own against this server."""
        options = ["--address", self.address, "--disable-config-file", "--output", "json"]
        return subprocess.run([PROGRAM, *command, *options], capture_output=True, text=True)
