"""Checks the triggers of `workbench.toml`. What is found here stops only the trigger that it concerns."""

import re
from datetime import datetime
from pathlib import Path

from workbench.definitions.checks.expressions import ExpressionCheck
from workbench.definitions.checks.names import SymbolTable, listing
from workbench.definitions.parsing.document import Document, Where
from workbench.definitions.parsing.scan import SKIPPED_FOLDERS
from workbench.definitions.problems import Problem
from workbench.definitions.settings import Settings
from workbench.definitions.triggers import Cron, Folder, Imap, Trigger
from workbench.definitions.workspace import resolve_path
from workbench.errors import raise_if_shortage, suggest

_NAME = re.compile(r"[\w-]{1,64}")
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def check_triggers(settings: Settings, document: Document, names: SymbolTable) -> dict[str, list[Problem]]:
    """Return the problems of each trigger, without adding them to those of the settings."""
    found = {}
    for name, trigger in settings.triggers.items():
        apart = Document(document.path, root=document.root)
        _check_trigger(name, trigger, settings, apart, names)
        found[name] = apart.problems
    return found


def _check_trigger(name: str, trigger: Trigger, settings: Settings, document: Document, names: SymbolTable) -> None:
    where = ("triggers", name)
    if not _NAME.fullmatch(name):
        document.report(where, "Name a trigger with at most 64 letters, digits, '_' and '-'.")
    if trigger.agent not in names.known:
        message = f"There is no agent named {trigger.agent!r}.{suggest(trigger.agent, names.known)}"
        document.report((*where, "agent"), message)
    if trigger.person is not None and settings.people and trigger.person not in settings.people:
        message = f"There is no person {trigger.person!r} under [people]. They are: {listing(settings.people)}."
        document.report((*where, "person"), message)
    is_unclear = any(document.rejected((*where, key)) for key in ("webhook", "folder", "imap", "cron"))
    if len(trigger.sources) != 1 and not is_unclear:
        document.report(where, "A trigger has exactly one of 'webhook', 'folder', 'imap' and 'cron'.")

    expressions = ExpressionCheck(document, ["input"])
    if trigger.when is not None:
        expressions.check_expression((*where, "when"), trigger.when)
    expressions.check_template((*where, "input"), trigger.input)
    expressions.check_template((*where, "key"), trigger.key)
    if trigger.key is not None and "{{" not in trigger.key:
        message = "With this key every event would repeat the first. Write a template, such as {{input.body.id}}."
        document.report((*where, "key"), message)

    if trigger.webhook:
        check_variable(trigger.webhook.secret_env, document, (*where, "webhook", "secret_env"))
    if trigger.folder:
        _check_folder(trigger.folder, document, (*where, "folder"))
    if trigger.imap:
        _check_imap(trigger.imap, document, (*where, "imap"))
    if trigger.cron:
        _check_cron(trigger.cron, document, (*where, "cron"))


def check_variable(name: str, document: Document, where: Where) -> None:
    """Report a value that is not a variable's name, without repeating it: it may be the secret itself."""
    if not _VARIABLE.fullmatch(name):
        document.report(where, "Give the name of the environment variable that holds the secret, without a '$'.")


def _check_folder(folder: Folder, document: Document, where: Where) -> None:
    if "\0" in folder.path:
        document.report((*where, "path"), "This holds a null character, which no path can.")
        return
    if folder.glob.startswith("/") or ".." in Path(folder.glob).parts:
        document.report((*where, "glob"), "A glob stays within its folder. Write one like *.pdf or **/*.eml.")
    workspace = resolve_path(document.path.parent, ".")
    path = resolve_path(workspace, folder.path)
    if path.is_relative_to(workspace):
        parts = path.relative_to(workspace).parts
        if not any(part in SKIPPED_FOLDERS or part.startswith(".") for part in parts):
            message = "A .json, .yaml or .md file that arrives here is read as a definition. Use a folder under data/."
            document.report((*where, "path"), message, severity="warning")


def _check_imap(imap: Imap, document: Document, where: Where) -> None:
    check_variable(imap.password_env, document, (*where, "password_env"))
    if imap.tls is False and imap.host not in _THIS_MACHINE:
        message = 'The password and the mail cross the network unencrypted. Use true or "starttls".'
        document.report((*where, "tls"), message, severity="warning")


def _check_cron(cron: Cron, document: Document, where: Where) -> None:
    from zoneinfo import ZoneInfo, available_timezones

    from cronsim import CronSim, CronSimError

    try:
        if next(CronSim(cron.expression, datetime.now()), None) is None:
            raise CronSimError("No day matches it")
    except CronSimError as error:
        advice = 'Write minute, hour, day, month and weekday, as in "0 7 * * 1", or @hourly, @daily or @weekly.'
        document.report((*where, "at"), f"{cron.at!r} is not a schedule: {str(error).lower()}. {advice}")
    if cron.zone is not None:
        try:
            ZoneInfo(cron.zone)
        except (KeyError, ValueError, OSError) as error:
            raise_if_shortage(error)
            advice = suggest(cron.zone, available_timezones()) or " Write one like Europe/Lisbon or UTC."
            document.report((*where, "zone"), f"There is no time zone {cron.zone!r}.{advice}")
