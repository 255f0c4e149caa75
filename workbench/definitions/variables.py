"""The `$NAME` and `${NAME:-default}` by which a setting takes its value from the environment."""

import os
import re

_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_REFERENCE = re.compile(rf"\$(?:\$|(?P<bare>{_NAME})|\{{(?P<braced>{_NAME})(?::-(?P<default>[^}}]*))?\}})")


class UnsetVariable(LookupError):
    """A variable that has no default is not set, or is empty."""

    def __init__(self, name: str) -> None:
        super().__init__(f"The environment variable {name} is not set.")


def is_variable_name(text: str) -> bool:
    """Say whether the text can be the name of an environment variable."""
    return re.fullmatch(_NAME, text) is not None


def variables_in(text: str) -> list[str]:
    """Return the names of the variables that the text reads."""
    names = (found["bare"] or found["braced"] for found in _REFERENCE.finditer(text))
    return [name for name in names if name]


def without_variables(text: str) -> str:
    """Return the rest of the text. A `$` in it is a mistake, since the sign itself is written `$$`."""
    return _REFERENCE.sub("", text)


def variable(name: str) -> str:
    """Return a variable's value. Raises UnsetVariable."""
    if value := os.environ.get(name):
        return value
    raise UnsetVariable(name)


def expanded(text: str) -> str:
    """Return the text with its variables filled in. Raises UnsetVariable."""
    return _REFERENCE.sub(_value, text)


def _value(reference: re.Match[str]) -> str:
    name = reference["bare"] or reference["braced"]
    if name is None:
        return "$"
    if reference["default"] is None:
        return variable(name)
    return os.environ.get(name) or reference["default"]
