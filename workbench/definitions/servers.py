"""Checks the settings of the tools that call another server, and names the tools of an MCP server."""

import re
from collections.abc import Iterable
from string import Template
from urllib.parse import urlsplit

from workbench.definitions.builtins import MCP, REMOTE, McpConfig, RemoteConfig, builtin_of
from workbench.definitions.models import Tool
from workbench.definitions.parsing.document import Document

CONNECTION_KEYS = ("command", "url", "env", "token_env")
"""These settings may hold secrets, so they go into `Tool.connection`, which no run stores."""
HOPS_HEADER = "Workbench-Hops"
"""This header counts the `remote` calls that led to a request, so that a cycle of them ends."""
UNNAMED = "(first argument)"
"""This key holds a bare value for an MCP tool until the server has said what its parameters are called."""

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def is_mcp(tool: Tool) -> bool:
    """Say whether the tool is an MCP server or one of a server's tools."""
    return builtin_of(tool) is MCP


def is_remote(tool: Tool) -> bool:
    """Say whether the tool calls an agent on another server."""
    return builtin_of(tool) is REMOTE


def is_server(tool: Tool) -> bool:
    """Say whether the tool stands for all the tools of an MCP server, and so cannot itself be called."""
    return is_mcp(tool) and "tool" not in tool.config


def defined_as(tool: Tool) -> str:
    """Return the name of the definition that says how to reach the tool's server."""
    return str(tool.config.get("server", tool.name))


def name_on_server(tool: Tool) -> str:
    """Return the name by which an MCP server knows this tool of its own."""
    return str(tool.config["tool"])


def server_of(name: str, servers: Iterable[str]) -> str | None:
    """Return the server that a name of the form `server.tool` starts with. Either part may hold dots of its own."""
    candidates = [server for server in servers if name.startswith(f"{server}.") and name != f"{server}."]
    return max(candidates, key=len, default=None)


def member(server: Tool, name: str) -> Tool:
    """Return the tool of an MCP server that is called as `name`, which has the form `server.tool`."""
    config = server.config | {"server": server.name, "tool": name.removeprefix(f"{server.name}.")}
    return server.model_copy(update={"name": name, "config": config})


def not_callable(server: str) -> str:
    """Return the message for a call of a whole MCP server."""
    return f"{server!r} is an MCP server. A node or a check calls one of its tools, as {server}.TOOL."


def is_web_address(url: str) -> bool:
    """Say whether the text is an http or https address with a host and a usable port."""
    try:
        parts = urlsplit(url)
        return url.isprintable() and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def url_fault(url: str, *, bare: bool) -> str | None:
    """Say what is wrong with a server's address, without quoting it, as it may hold a secret.

    A `bare` address may have no password, query or fragment.
    """
    if not is_web_address(url):
        return "The url must be an address that starts with http:// or https://."
    parts = urlsplit(url)
    if bare and ("@" in parts.netloc or parts.query or parts.fragment):
        return "The url must not hold a password or a query. Name the token's variable in 'token_env'."
    return None


def check_connection(config: McpConfig | RemoteConfig, document: Document) -> None:
    """Report to the document what is wrong with the settings that say how to reach a server."""

    def report(message: str, *keys: str) -> None:
        if not document.rejected(("config", *keys)):
            document.report(("config", *keys), message)

    templates: dict[tuple[str, ...], str] = {}
    if config.url is not None:
        templates[("url",)] = config.url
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
