"""How to reach a server, as its definition and the environment say now. None of this is ever stored."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, unquote, urlsplit

from workbench.definitions.models import Tool
from workbench.definitions.servers import is_remote, url_fault
from workbench.errors import ToolError
from workbench.tools.builtin.isolation import names_a_secret
from workbench.tools.builtin.paths import configured_path
from workbench.values import Json, clean_text

_HIDDEN = "[hidden]"
# Hiding a shorter value would only garble the text around it.
_SHORTEST_PRIVATE = 4
_SHORTEST_SECRET = 8
_URL_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s]+)@")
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
    secrets: frozenset[str] = field(repr=False)
    """These values are kept out of results."""
    private: frozenset[str] = field(repr=False)
    """These values, which include the secrets, are kept out of errors."""

    @classmethod
    def of(cls, tool: Tool, workspace: Path) -> "Connection":
        """Build the connection of a tool from today's catalog. Raises ToolError if a variable is not set."""
        settings = tool.connection
        command = list(settings.get("command") or ())
        if command and "/" in command[0]:
            command[0] = str(configured_path(tool, workspace, command[0]))
        url = _expanded(settings.get("url") or "")
        if not command and (fault := url_fault(url, bare=is_remote(tool))):
            raise ToolError(fault)
        token = _token(settings["token_env"]) if settings.get("token_env") else ""
        written: dict[str, str] = settings.get("env") or {}
        env = {name: _expanded(text) for name, text in written.items()}
        read = {name: _variable(name) for text in written.values() for name in Template(text).get_identifiers()}
        values = [*env.items(), *read.items()]
        passwords = [found for text in (url, *command, *env.values()) for found in _URL_PASSWORD.findall(text)]
        secrets = {token, *passwords, *map(unquote, passwords)}
        secrets |= {value for name, value in values if names_a_secret(name)}
        private = {*secrets, *read.values(), *_parts(url)}
        return cls(
            name=tool.name,
            folder=workspace / tool.folder,
            command=tuple(command),
            env=tuple(env.items()),
            url=url,
            token=token,
            secrets=frozenset(value for value in secrets if len(value) >= _SHORTEST_SECRET),
            private=frozenset(value for value in private if len(value) >= _SHORTEST_PRIVATE),
        )

    @property
    def headers(self) -> dict[str, str]:
        """Return the HTTP headers that carry the token, if there is one."""
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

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


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise ToolError(f"The environment variable {name} is not set. Set it, and resume the run.")
    return value


def _expanded(text: str) -> str:
    template = Template(text)
    return template.substitute({name: _variable(name) for name in template.get_identifiers()})


def _token(name: str) -> str:
    token = _variable(name).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ToolError(f"The environment variable {name} does not hold a token, which is one line of plain text.")
    return token
