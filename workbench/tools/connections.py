"""How to reach a server, as its definition and the environment say now. None of this is ever stored."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from workbench.definitions.models import Tool
from workbench.definitions.servers import COMMAND_VARIABLES, is_remote, url_fault
from workbench.definitions.variables import UnsetVariable, expanded, variable, variables_in
from workbench.errors import ToolError
from workbench.tools.builtin.isolation import names_a_secret
from workbench.tools.builtin.paths import configured_path
from workbench.values import Json, clean_text

_HIDDEN = "[hidden]"
# Hiding a shorter value would only garble the text around it.
_SHORTEST_PRIVATE = 4
_SHORTEST_SECRET = 8
_URL_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s]+)@")
_CREDENTIAL_HEADER = re.compile("auth|cookie|key|secret|token", re.IGNORECASE)
# What a logger puts into a value that it wraps: white space, the edge of a box, a column with `file.py:12`.
_WRAP = r"(?:[\s│]+(?:[\w.-]+:\d+\s+)?)?"


@dataclass(frozen=True)
class Connection:
    """This holds a server's command or address and its credentials, with the variables filled in."""

    name: str
    folder: Path
    command: tuple[str, ...] = field(repr=False)
    env: tuple[tuple[str, str], ...] = field(repr=False)
    url: str = field(repr=False)
    token: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    """These go with every request, and include the one that carries the token."""
    secrets: frozenset[str] = field(repr=False)
    """These values are kept out of results."""
    private: frozenset[str] = field(repr=False)
    """These values, which include the secrets, are kept out of errors."""

    @classmethod
    def of(cls, tool: Tool, workspace: Path) -> "Connection":
        """Build the connection of a tool from today's catalog. Raises ToolError if a variable is not set."""
        settings = tool.connection
        command = list(settings.get("command") or ())
        with_variables = command if settings.get(COMMAND_VARIABLES) else []
        written_url: str = settings.get("url") or ""
        written_env: dict[str, str] = settings.get("env") or {}
        written_headers: dict[str, str] = settings.get("headers") or {}
        try:
            command = [expanded(word) for word in with_variables] or command
            url = expanded(written_url)
            env = {name: expanded(text) for name, text in written_env.items()}
            headers = {name: _header(name, expanded(text)) for name, text in written_headers.items()}
            token = _token(settings["token_env"]) if settings.get("token_env") else ""
        except UnsetVariable as error:
            raise ToolError(f"{error} Set it, and resume the run.") from None
        if command and "/" in command[0]:
            command[0] = str(configured_path(tool, workspace, command[0]))
        if not command and (fault := url_fault(url, bare=is_remote(tool))):
            raise ToolError(fault)
        if token:
            headers["Authorization"] = f"Bearer {token}"

        read = _variables_read(written_url, *written_env.values(), *with_variables)
        passwords = [found for text in (url, *command, *env.values()) for found in _URL_PASSWORD.findall(text)]
        secrets = {token, *passwords, *map(unquote, passwords), *_variables_read(*written_headers.values()).values()}
        secrets |= {value for name, value in [*env.items(), *read.items()] if names_a_secret(name)}
        # The credential is a header's last word, as in "Bearer abc".
        secrets |= {value.rpartition(" ")[2] for name, value in headers.items() if _CREDENTIAL_HEADER.search(name)}
        private = {*secrets, *read.values(), *_parts(url)}
        return cls(
            name=tool.name,
            folder=workspace / tool.folder,
            command=tuple(command),
            env=tuple(env.items()),
            url=url,
            token=token,
            headers=tuple(headers.items()),
            secrets=frozenset(value for value in secrets if len(value) >= _SHORTEST_SECRET),
            private=frozenset(value for value in private if len(value) >= _SHORTEST_PRIVATE),
        )

    def redacted(self, message: str) -> str:
        """Return the message with every private value hidden."""
        return _hide(clean_text(message), self.private)

    def redacted_log(self, text: str) -> str:
        """Hide private values in a server's log, even those that were broken over lines."""
        text = self.redacted(text)
        for value in sorted(self.private, key=len, reverse=True):
            if len(characters := "".join(value.split())) >= _SHORTEST_PRIVATE:
                text = re.sub(_WRAP.join(map(re.escape, characters)), _HIDDEN, text)
        return text

    def without_secrets(self, value: Json) -> Json:
        """Return a JSON value with the secrets hidden in all its keys and texts."""
        if not self.secrets:
            return value
        if isinstance(value, dict):
            return {self.without_secrets(key): self.without_secrets(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.without_secrets(item) for item in value]
        if isinstance(value, str):
            return _hide(value, self.secrets)
        return value


def _hide(text: str, values: frozenset[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, _HIDDEN)
    return text


def _parts(url: str) -> list[str]:
    """Return the parts of an address that could hold a credential, which is nearly all of them."""
    parts = urlsplit(url)
    segments = [segment for segment in parts.path.split("/") if len(segment) >= _SHORTEST_SECRET]
    found = [url, parts.netloc, parts.query, *segments]
    return [*found, *map(unquote, found), *(value for _, value in parse_qsl(parts.query))]


def _variables_read(*texts: str) -> dict[str, str]:
    """Return the variables that the texts take from the environment. A default is no secret, and is left out."""
    return {name: os.environ[name].strip() for text in texts for name in variables_in(text) if name in os.environ}


def _header(name: str, value: str) -> str:
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise ToolError(f"The value of the header {name} must be one line of plain ASCII text. Check its variables.")
    return value


def _token(name: str) -> str:
    token = variable(name).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ToolError(f"The environment variable {name} does not hold a token, which is one line of plain text.")
    return token
