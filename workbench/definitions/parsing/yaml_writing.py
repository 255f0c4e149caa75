"""YAML that is pleasant to edit, and that reads back as the same data."""

import re

import yaml

from workbench.values import Json

# Text such as 1e3 is a number to the workspace's reader, though not to this writer.
_MAY_BE_NUMBER = re.compile(r"[-.\d][-+.\deE]*")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        quoted = _MAY_BE_NUMBER.fullmatch(text) or not text.replace("\n", "").isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if quoted else "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(data: Json) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=120)
