"""Temporal's development server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile

from tests.support.workspace import wait_for

PROGRAM = shutil.which("temporal")


class Temporal:
    """Unless it is `durable`, it forgets every workflow when it stops."""

    def __init__(self, *, durable=False):
        self._durable = durable
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="workbench-temporal-")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        if self._process:
            return
        command = [PROGRAM, "server", "start-dev", "--disable-config-file", "--headless", "--ip", "127.0.0.1"]
        command += ["--port", str(self.port), "--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        if self._durable:
            command += ["--db-filename", f"{self._folder}/temporal.db"]
        env = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        self._process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: self.ask("operator", "namespace", "describe", "--namespace", "default").returncode == 0)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def ask(self, *command):
        """Run a command of Temporal's own against this server."""
        options = ["--address", self.address, "--disable-config-file", "--output", "json"]
        return subprocess.run([PROGRAM, *command, *options], capture_output=True, text=True)
