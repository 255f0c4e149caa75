"""Changes definitions while their files stay as their authors wrote them.

A `Draft` holds a definition's data and its text. Each change to the data is spliced into the text (`definition_text`,
`splicing`), so comments, order, quoting and the spelling of keys survive. The new text is read back, and the change is
refused unless it gives exactly the new data.
"""

from workbench.editing.draft import ChangedOutside, Draft
from workbench.editing.graphs import add_node, change_edge, change_node, connect, remove_edge, remove_node
from workbench.editing.renaming import exams_naming
from workbench.editing.scaffolding import OUTPUT_STARTERS, new_path, users_of
from workbench.editing.schema import config_schema, definition_schema

__all__ = [
    "OUTPUT_STARTERS",
    "ChangedOutside",
    "Draft",
    "add_node",
    "change_edge",
    "change_node",
    "config_schema",
    "connect",
    "definition_schema",
    "exams_naming",
    "new_path",
    "remove_edge",
    "remove_node",
    "users_of",
]
