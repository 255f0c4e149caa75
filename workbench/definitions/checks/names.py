"""What a workspace defines, and the checks of each reference to it."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Literal

from workbench.definitions.builtins import BUILTINS, MCP, RESERVED_NAMES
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
    """Join names for a message, sorted, and cut short if there are many."""
    text = ", ".join(sorted(names)[:_MAX_LISTED]) or "none"
    if len(names) > _MAX_LISTED:
        text += f" and {len(names) - _MAX_LISTED} more"
    return text


def needs_definition(name: str) -> str | None:
    """Say why the built-in of this name cannot be used without a definition, or return None if it can."""
    if name in BUILTINS and BUILTINS[name].needs_config:
        return f"{name} needs settings. Write a tool definition with 'implementation: {name}' and a 'config'."
    return None


class SymbolTable:
    """Knows every name in a workspace, checks each reference to one, and records who uses whom.

    The name of a broken file counts as known, so that its users are not blamed for it.
    """

    def __init__(self, sources: Sources, settings: Settings, settings_document: Document) -> None:
        own = {source.name for source in sources.named}
        self.builtins = BUILTINS.keys() - (own - RESERVED_NAMES)
        """The built-ins that can be called by name, as nothing of the workspace's own has that name."""
        self.known = {*BUILTINS, *own}
        self.agents: dict[str, Agent] = {s.name: s.content for s in reversed(sources.agents) if s.document.readable}
        self.tools: dict[str, Tool] = {}
        """The tools whose arguments are known. The catalog fills this in before the agents are checked."""
        self.uses: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """The names that each name refers to. The inner dict serves as a set that keeps its order."""
        self._tool_names = {*self.builtins, *(source.name for source in (*sources.functions, *sources.definitions))}
        self._servers = {source.name for source in sources.definitions if source.content.implementation == MCP.name}
        self._skills = {source.name for source in sources.skills}
        self._settings = settings
        self._settings_document = settings_document
        self._roles = {role for person in settings.people.values() for role in person.roles}

    def use(
        self, user: Source[object], where: Where, name: str, kind: Literal["agent", "tool", "agent or tool"]
    ) -> bool:
        """Check a reference to an agent or tool. Record it and return True if it is good, and report it if not."""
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
        elif name in self.builtins and (reason := needs_definition(name)):
            document.report(where, reason)
        else:
            self.record_use(user.name, name)
            return True
        return False

    def offer(self, user: Source[object], where: Where, name: str, kind: Literal["agent", "tool"]) -> None:
        """Check a reference as `use` does, and also that a model could call the name."""
        # The tools of an MCP server are shown under names that are made for them.
        renamed = name in self._servers or name not in self.known
        if self.use(user, where, name, kind) and not renamed and not _MODEL_NAME.fullmatch(name):
            message = f"A model cannot call {name!r}. Give it a name of at most 64 letters, digits, '_' and '-'."
            user.document.report(where, message)

    def _use_member(self, user: Source[object], where: Where, name: str, server: str) -> bool:
        """Check a tool of an MCP server. Unless the definition lists them, any name may turn out to exist."""
        if server in self.tools and is_mcp(self.tools[server]):
            tool = member(self.tools[server], name)
            wanted = tool.config["tool"]
            allowed = tool.config["tools"]
            if allowed and wanted not in allowed:
                advice = f"{suggest(wanted, allowed)} They are: {listing(allowed)}."
                user.document.report(where, f"{wanted!r} is not among the 'tools' of {server}.{advice}")
                return False
            self.tools[name] = tool
        self.record_use(user.name, name)
        self.record_use(name, server)
        return True

    def record_use(self, user: str, used: str) -> None:
        """Note that a run of `user` can reach `used`."""
        self.uses[user][used] = None

    def check_skill(self, document: Document, where: Where, name: str) -> None:
        """Report a skill that does not exist."""
        if name not in self._skills:
            advice = suggest(name, self._skills) or f" Write it as skills/{name}/SKILL.md."
            document.report(where, f"There is no skill named {name!r}.{advice}")

    def check_tier(self, document: Document, where: Where, name: str) -> None:
        """Report a model tier that does not exist."""
        tiers = self._settings.models
        if name not in tiers and not self._settings_document.rejected(("models",)):
            message = f"There is no model tier {name!r}.{suggest(name, tiers)} The tiers are: {listing(tiers)}."
            document.report(where, message)

    def check_roles(self, document: Document, roles: Collection[str] | None) -> None:
        """Report each role that no one has, if the settings list any people."""
        for index, role in enumerate(roles or ()):
            self.check_role(document, ("roles", index), role)

    def check_role(self, document: Document, where: Where, role: str) -> None:
        """Report a role that no one has, if the settings list any people."""
        if self._lists_people and role not in self._roles:
            message = f"No one under [people] in workbench.toml has the role {role!r}."
            document.report(where, message + suggest(role, self._roles))

    def check_addressee(self, document: Document, where: Where, name: str) -> None:
        """Report a question's addressee who is neither a person nor a role, if the settings list any people."""
        known = {*self._roles, *self._settings.people}
        if self._lists_people and name not in known:
            message = f"{name!r} is neither a person nor a role under [people] in workbench.toml."
            document.report(where, message + suggest(name, known))

    @property
    def _lists_people(self) -> bool:
        return bool(self._settings.people) and self._settings_document.intact
