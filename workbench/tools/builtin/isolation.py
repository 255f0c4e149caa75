"""What a child process is kept from: secrets, and on request the network."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from functools import cache

_SECRET = re.compile(
    r"(KEY|TOKEN|_PAT|_PASS)S?$|(API|ACCESS|PRIVATE)_?KEY|(^|_)TOKEN_|SECRET|PASSW|PASSPHRASE|CREDENTIAL", re.IGNORECASE
)
_WRAPPERS: dict[str, list[tuple[str, ...]]] = {
    "linux": [
        ("unshare", "--user", "--map-current-user", "--net", "--"),
        ("unshare", "--user", "--map-root-user", "--net", "--"),  # Before util-linux 2.35.
    ],
    "darwin": [("sandbox-exec", "-p", "(version 1)(allow default)(deny network*)")],
}


def names_a_secret(variable: str) -> bool:
    """Say whether an environment variable's name suggests that it holds a secret."""
    return _SECRET.search(variable) is not None


def child_environment(secrets: Collection[str]) -> dict[str, str]:
    """Return this process's environment without the named variables and those that look like secrets."""
    return {name: value for name, value in os.environ.items() if name not in secrets and not names_a_secret(name)}


@cache
def offline_wrapper() -> tuple[str, ...] | None:
    """Return what to put before a command to cut it off from the network, or None if this system cannot."""
    for name, *options in _WRAPPERS.get(sys.platform, []):
        if (program := shutil.which(name)) and _works((program, *options)):
            return (program, *options)
    return None


def _works(wrapper: tuple[str, ...]) -> bool:
    try:
        subprocess.run([*wrapper, "true"], input=b"", capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True
