"""What a workspace defines, and the checks of each reference to it."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Literal

from workbench.definitions.builtins import BUILTINS
from workbench.definitions.models import Agent, Tool
from workbench.definitions.parsing.document import Document, Where
from workbench.definitions.parsing.loading import Source, Sources
from workbench.definitions.servers import is_mcp, member, not_callable, server_of
from workbench.definitions.settings import Settings
from workbench.errors import suggest

MAX_MODEL_NAME = 64
_MODEL_NAME = re.compile(rf"[A-Za-z0-9_-]{{1,{MAX_MODEL_NAME}}}")
_MAX_LISTED = 30


def listing(names: Collection[str]) -> str:
    rest = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return (", ".join(sorted(names)[:_MAX_LISTED]) or "none") + rest


def needs_definition(name: str) -> str | None:
    """Why the built-in of this name cannot be used bare, if it cannot."""
    if name in BUILTINS and BUILTINS[name].needs_config:
        return f"{name} needs settings. Write a tool definition with 'implementation: {name}' and a 'config'."
    return None


class Names:
    """Also notes who uses whom. A broken file's name counts as known, so that its users are not blamed for it."""

    def __init__(self, sources: Sources, settings: Settings, settings_document: Document) -> None:
        self.known = {*BUILTINS, *(source.name for source in sources.named)}
        self.agents: dict[str, Agent] = {s.name: s.content for s in reversed(sources.agents) if s.document.readable}
        self.tools: dict[str, Tool] = {}
        """Filled in before the agents are checked, with those whose arguments are known."""
        self.uses: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._tool_names = {*BUILTINS, *(source.name for source in (*sources.functions, *sources.definitions))}
        self._servers = {source.name for source in sources.definitions if source.content.implementation == "mcp"}
        self._skills = {source.name for source in sources.skills}
        self._settings, self._settings_document = settings, settings_document
        self._roles = {role for person in settings.people.values() for role in person.roles}

    def use(
        self, user: Source[object], where: Where, name: str, kind: Literal["agent", "tool", "agent or tool"]
    ) -> bool:
        """Whether the name is of the right kind."""
        document = user.document
        if name not in self.known and kind != "agent" and (server := server_of(name, self._servers)):
            return self._use_member(user, where, name, server)
        if name not in self.known:
            choices = {"agent": self.agents.keys(), "tool": self._tool_names}.get(kind, self.known)
            document.report(where, f"There is no {kind} named {name!r}.{suggest(name, choices)}")
        elif kind == "tool" and name in self.agents and name not in self._tool_names:
            advice = "List it under 'delegates'." if where[0] == "tools" else "Name a tool, or write a 'judge'."
            document.report(where, f"{name!r} is an agent, not a tool. {advice}")
        elif kind == "agent" and name in self._tool_names and name not in self.agents:
            document.report(where, f"{name!r} is a tool, not an agent. List it under 'tools'.")
        elif name in self._servers and where[0] != "tools":
            document.report(where, not_callable(name))
        elif reason := needs_definition(name):
            document.report(where, reason)
        else:
            self.uses[user.name][name] = None
            return True
        return False

    def offer(self, user: Source[object], where: Where, name: str, kind: Literal["agent", "tool"]) -> None:
        """A use in which a model is shown the name."""
        # The tools of an MCP server are shown under names that are made for them.
        renamed = name in self._servers or name not in self.known
        if self.use(user, where, name, kind) and not renamed and not _MODEL_NAME.fullmatch(name):
            message = f"A model cannot call {name!r}. Give it a name of at most 64 letters, digits, '_' and '-'."
            user.document.report(where, message)

    def _use_member(self, user: Source[object], where: Where, name: str, server: str) -> bool:
        """Which tools a server has is known only once it runs, unless its definition names them."""
        if server in self.tools and is_mcp(self.tools[server]):
            tool = member(self.tools[server], name)
            wanted, allowed = tool.config["tool"], tool.config["tools"]
            if allowed and wanted not in allowed:
                advice = f"{suggest(wanted, allowed)} They are: {listing(allowed)}."
                user.document.report(where, f"{wanted!r} is not among the 'tools' of {server}.{advice}")
                return False
            self.tools[name] = tool
        self.uses[user.name][name] = self.uses[name][server] = None
        return True

    def check_skill(self, document: Document, where: Where, name: str) -> None:
        if name not in self._skills:
            advice = suggest(name, self._skills) or f" Write it as skills/{name}/SKILL.md."
            document.report(where, f"There is no skill named {name!r}.{advice}")

    def check_tier(self, document: Document, where: Where, name: str) -> None:
        tiers = self._settings.models
        if name not in tiers and not self._settings_document.rejected(("models",)):
            message = f"There is no model tier {name!r}.{suggest(name, tiers)} The tiers are: {listing(tiers)}."
            document.report(where, message)

    def check_roles(self, document: Document, roles: Collection[str] | None) -> None:
        for index, role in enumerate(roles or ()):
            if self._lists_people and role not in self._roles:
                message = f"No one under [people] in workbench.toml has the role {role!r}."
                document.report(("roles", index), message + suggest(role, self._roles))

    def check_addressee(self, document: Document, where: Where, name: str) -> None:
        known = {*self._roles, *self._settings.people}
        if self._lists_people and name not in known:
            message = f"{name!r} is neither a person nor a role under [people] in workbench.toml."
            document.report(where, message + suggest(name, known))

    @property
    def _lists_people(self) -> bool:
        return bool(self._settings.people) and self._settings_document.intact
