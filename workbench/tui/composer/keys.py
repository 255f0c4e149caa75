"""The composer's keys. Users remap them by id, as they do those of the panes."""

from collections.abc import Mapping
from typing import NamedTuple

from workbench.tui.actions.table import ACTIONS, key_names


class Key(NamedTuple):
    """An action of the composer, with its default keys and its names in the help menu and the bottom line."""

    id: str
    keys: str
    title: str
    hint: str = ""


_SHARED = (
    "up",
    "down",
    "left",
    "right",
    "page_up",
    "page_down",
    "top",
    "bottom",
    "open",
    "back",
    "edit",
    "new",
    "help",
)

KEYS = {
    key.id: key
    for key in (
        Key("add_node", "a", "Add a node", "add"),
        Key("connect", "c", "Connect this node to another", "connect"),
        Key("remove", "d,delete", "Remove the node or edge", "remove"),
        Key("open_definition", "o", "Compose the node's agent or tool", "open"),
        Key("try_node", "t", "Try it alone", "try"),
        Key("try_graph", "r", "Save the graph, and try all of it", "run"),
        Key("graph_settings", "p", "Change the graph's name or description"),
        Key("undo", "u", "Undo the last change", "undo"),
        Key("save", "s,ctrl+g,f2", "Save", "save"),
        Key("next_field", "tab", "Next field", "next"),
        Key("previous_field", "shift+tab", "Previous field"),
        *(Key(id, ACTIONS[id].keys, ACTIONS[id].title, ACTIONS[id].hint) for id in _SHARED),
    )
}


def key_name(id: str, remapped: Mapping[str, str], *, typing: bool = False) -> str:
    """Return the name to show for an action's first key, or "" if it has none that works now.

    While the user is `typing`, single characters go into the text and so do not count.
    """
    written = remapped.get(id, KEYS[id].keys).split(",")
    usable = [key for key in written if len(key) > 1 or not typing]
    if not usable:
        return ""
    # `key_names` spells the keys of an action, so the key is passed as a remapping of one.
    return key_names(ACTIONS["open"], {"open": usable[0]})[0]
