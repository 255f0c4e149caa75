"""Writes YAML that is pleasant to edit, and that reads back as the same data."""

import re

import yaml

from workbench.values import Json

# Text such as 1e3 is a number to the workspace's reader, though not to this writer.
_MAY_BE_NUMBER = re.compile(r"[-.\d][-+.\deE]*")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        """Write a repeated value out each time, not as an alias."""
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Quote text that would not read back as it is, and write text of several lines as a `|` block."""
        style = None
        if _MAY_BE_NUMBER.fullmatch(text) or not text.replace("\n", "").isprintable():
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(data: Json) -> str:
    """Write the data as YAML, with its keys in the order given."""
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=120)
