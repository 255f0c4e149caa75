"""Checks `[[notify]]` in `workbench.toml`. What is found here stops no run."""

from workbench.definitions.checks.names import SymbolTable, listing
from workbench.definitions.checks.triggers import check_variable
from workbench.definitions.parsing.document import Document
from workbench.definitions.problems import Problem
from workbench.definitions.settings import Settings
from workbench.errors import suggest


def check_notify(settings: Settings, document: Document, names: SymbolTable) -> list[Problem]:
    """Return the problems of the rules, without adding them to those of the settings."""
    apart = Document(document.path, root=document.root)
    addressees = {*settings.people, *(role for person in settings.people.values() for role in person.roles)}
    for index, rule in enumerate(settings.notify):
        where = ("notify", index)
        check_variable(rule.url_env, apart, (*where, "url_env"))
        for agent in rule.agents or ():
            if agent not in names.known:
                apart.report((*where, "agents"), f"There is no agent named {agent!r}.{suggest(agent, names.known)}")
        for name in rule.addressees:
            if addressees and name not in addressees:
                apart.report((*where, "to"), f"There is no person or role {name!r}. They are: {listing(addressees)}.")
        if (rule.remind or rule.to) and "question" not in rule.on:
            message = "`to` and `remind` apply only to questions, and this has no 'question'."
            apart.report((*where, "on"), message, severity="warning")
    return apart.problems
