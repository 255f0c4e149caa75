"""The settings of the tools that call another server, and how one tool of an MCP server is named."""

import re
from collections.abc import Iterable
from string import Template
from urllib.parse import urlsplit

from pydantic import Field

from workbench.definitions.fields import Duration, Model
from workbench.definitions.models import Tool
from workbench.definitions.parsing.document import Document

CONNECTION_KEYS = ("command", "url", "env", "token_env")
HOPS_HEADER = "Workbench-Hops"
"""Counts the `remote` calls that led to a request, so that a cycle of them ends."""
UNNAMED = "(first argument)"
"""Holds a bare value for an MCP tool until the server has said what its parameters are called."""

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class McpConfig(Model):
    command: list[str] | None = Field(default=None, min_length=1)
    url: str | None = None
    env: dict[str, str] | None = None
    token_env: str | None = None
    tools: list[str] | None = Field(default=None, min_length=1)
    timeout: Duration = 60.0


class RemoteConfig(Model):
    url: str
    agent: str = Field(min_length=1)
    token_env: str
    timeout: Duration = 600.0


def is_mcp(tool: Tool) -> bool:
    return tool.builtin and tool.implementation == "mcp"


def is_remote(tool: Tool) -> bool:
    return tool.builtin and tool.implementation == "remote"


def is_server(tool: Tool) -> bool:
    """Whether it stands for all the tools of an MCP server, and so cannot itself be called."""
    return is_mcp(tool) and "tool" not in tool.config


def defined_as(tool: Tool) -> str:
    """The name of the definition that says how to reach the tool's server."""
    return str(tool.config.get("server", tool.name))


def server_of(name: str, servers: Iterable[str]) -> str | None:
    """The server that `server.tool` starts with. Either part may hold dots of its own."""
    return max((server for server in servers if name[:-1].startswith(f"{server}.")), key=len, default=None)


def member(server: Tool, name: str) -> Tool:
    """The server's tool that is called as `name`."""
    config = server.config | {"server": server.name, "tool": name.removeprefix(f"{server.name}.")}
    return server.model_copy(update={"name": name, "config": config})


def not_callable(server: str) -> str:
    return f"{server!r} is an MCP server. A node or a check calls one of its tools, as {server}.TOOL."


def url_fault(url: str, *, bare: bool) -> str | None:
    """The message never quotes the address, which may hold a secret."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        sound = False
    if not sound:
        return "The url must be an address that starts with http:// or https://."
    if bare and ("@" in parts.netloc or parts.query or parts.fragment):
        return "The url must not hold a password or a query. Name the token's variable in 'token_env'."
    return None


def check_connection(config: McpConfig | RemoteConfig, document: Document) -> None:
    def report(message: str, *keys: str) -> None:
        if not document.rejected(("config", *keys)):
            document.report(("config", *keys), message)

    templates: dict[tuple[str, ...], str] = {} if config.url is None else {("url",): config.url}
    if config.url is not None and "$" not in config.url:
        fault = url_fault(config.url, bare=isinstance(config, RemoteConfig))
        if fault:
            report(fault, "url")
    if config.token_env is not None and not _VARIABLE.fullmatch(config.token_env):
        report("Give the name of the environment variable that holds the token, without a '$'.", "token_env")
    if isinstance(config, McpConfig):
        templates |= {("env", name): value for name, value in (config.env or {}).items()}
        unclear = any(document.rejected(("config", key)) for key in ("command", "url"))
        if (config.command is None) == (config.url is None) and not unclear:
            report("An MCP server has exactly one of 'command' (a program to start) and 'url'.")
        elif config.url is not None and config.env:
            report("Only a 'command' has an environment. For a token, use 'token_env'.", "env")
        elif config.command and config.token_env:
            report("Only a 'url' is sent a token. Hand one to a command through 'env'.", "token_env")
    for keys, text in templates.items():
        if not Template(text).is_valid():
            report("A '$' starts the name of an environment variable. Write '$$' for the sign itself.", *keys)
