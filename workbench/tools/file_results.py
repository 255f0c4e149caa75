"""The result of a tool that gives files, on its way to the engine, which stores them."""

from typing import TYPE_CHECKING, NamedTuple

from workbench.errors import WorkbenchError
from workbench.records.attachments import Attachment, info_of, require_totals
from workbench.values import MAX_DEPTH, Json, to_json

if TYPE_CHECKING:
    from workbench.tools.attachments import Prepared


class WithFiles(NamedTuple):
    """A value and its files."""

    value: Json
    files: "list[Prepared]"
    only_for_models: bool = False
    """The value does not name the files, so a node would have no use for them."""
    error_for_nodes: str | None = None
    """Why the call fails unless a model made it, if the value says nothing without the files."""


def holds_attachments(value: object, depth: int = 0) -> bool:
    """Tell whether a value is an Attachment, or has one in its lists and mappings."""
    if isinstance(value, dict | list | tuple) and depth < MAX_DEPTH:
        items = value.values() if isinstance(value, dict) else value
        return any(holds_attachments(item, depth + 1) for item in items)
    return isinstance(value, Attachment)


def take_attachments(result: object) -> WithFiles:
    """Put each Attachment's description in its place. Raises ValueError if the result cannot be kept."""
    from workbench.tools.attachments import prepare

    files: list[Prepared] = []

    def described(value: object, depth: int) -> object:
        if isinstance(value, Attachment):
            require_totals([*(file.record["bytes"] for file in files), len(value.data)])
            files.append(prepare(value))
            return info_of(files[-1].record)
        if isinstance(value, dict) and depth < MAX_DEPTH:
            return {key: described(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple) and depth < MAX_DEPTH:
            return [described(item, depth + 1) for item in value]
        return value

    try:
        return WithFiles(to_json(described(result, 0)), files)
    except WorkbenchError as error:
        raise ValueError(str(error).removesuffix(".")) from None
