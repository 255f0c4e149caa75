"""The methods of `Client`, read from the protocol itself. The HTTP client and the server are both made from these."""

import inspect
from typing import Any, NamedTuple

from workbench.api.client import Client


class Method(NamedTuple):
    """One method of `Client`."""

    name: str
    summary: str
    signature: inspect.Signature
    """Without `self`."""

    @property
    def runs_something(self) -> bool:
        """Whether it sets a run going, and so takes `on_event` and `wait`."""
        return "on_event" in self.signature.parameters

    def named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Return a call's arguments by name. Defaults are left out, since some have no JSON. Raises TypeError."""
        given = self.signature.bind(*args, **kwargs).arguments
        return {name: value for name, value in given.items() if value is not self.signature.parameters[name].default}


def _read(name: str, function: Any) -> Method:
    whole = inspect.signature(function, eval_str=True)
    signature = whole.replace(parameters=list(whole.parameters.values())[1:])
    return Method(name, function.__doc__.partition("\n")[0], signature)


METHODS = {name: _read(name, member) for name, member in vars(Client).items() if not name.startswith("_")}
