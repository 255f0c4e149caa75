"""Picks the source of a trigger. Each is loaded, with its libraries, only when a trigger uses it."""

from pathlib import Path

from workbench.definitions.triggers import Trigger
from workbench.triggers.base import Poller


def poller_of(trigger: Trigger, workspace: Path) -> Poller | None:
    """Return what reads the trigger's source, or None for a webhook, whose events come by themselves."""
    if trigger.folder:
        from workbench.triggers.folder import Drop

        return Drop(trigger.folder, workspace)
    if trigger.imap:
        from workbench.triggers.imap import Mailbox

        return Mailbox(trigger.imap)
    if trigger.cron:
        from workbench.triggers.cron import Schedule

        return Schedule(trigger.cron)
    return None


def require_ready(trigger: Trigger, workspace: Path) -> None:
    """Raise WorkbenchError if the trigger's source lacks a secret, a library or a folder on this machine."""
    if poller := poller_of(trigger, workspace):
        poller.require_ready()
    elif trigger.webhook:
        from workbench.triggers.webhooks import signing_key

        signing_key(trigger.webhook)
