"""What a child process is kept from: secrets, and on request the network."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from functools import cache

from workbench.definitions.env_file import inherited

_SECRET = re.compile(
    r"(KEY|TOKEN|_PAT|_PASS|_PWD?|_AUTH|_DSN|WEBHOOK(_URL)?)S?$|(API|ACCESS|PRIVATE)_?KEY|(^|_)TOKEN_"
    r"|SECRET|PASSW|PASSPHRASE|CREDENTIAL",
    re.IGNORECASE,
)
_CREDENTIAL = re.compile(
    r"""
    ://[^/\s:@]*:(?!\d+/)\S+@               # postgres://user:password@host
    | https?://[^/\s:@]{16,}@               # https://token@host
    | ^[^/\s:@]+:[^/\s@]+@(tcp|unix)?[(/]   # user:password@tcp(host)/database
    | (password|passwd|\bpwd|secret|token|(api|account|access)[_-]?key|\bsig)["']?\s*(=|:[\s"'])  # Password=...;
    | \b(bearer|basic)\ [\w.+/=-]{16,}      # the value of an Authorization header
    | PRIVATE\ KEY-----
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SHORTEST_COPY = 16
"""A shorter secret, such as `true` or `postgres`, may be in another variable by chance."""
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
    """Return the environment for a command: without the named variables, and any whose name or value looks secret."""
    withheld = {name: value for name, value in os.environ.items() if name in secrets or names_a_secret(name)}
    # A value that starts with `/` only says where a secret is kept.
    values = [value for value in withheld.values() if len(value) >= _SHORTEST_COPY and not value.startswith("/")]
    return {
        name: value
        for name, value in inherited().items()
        if name not in withheld and not _CREDENTIAL.search(value) and not any(secret in value for secret in values)
    }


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
