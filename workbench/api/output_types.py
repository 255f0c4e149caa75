"""`output_type`: a run's output as an object of the caller's own type."""

from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.records.results import Result
from workbench.values import Json, JsonObject, compact

_FAULTS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class TypedResult(Result):
    """A result whose output has been converted."""

    recorded: Json = field(repr=False, kw_only=True)

    def to_dict(self) -> JsonObject:
        """Return the result object that `--json` prints, with the output as it was recorded."""
        return Result.to_dict(self) | {"output": self.recorded}


class OutputType:
    """Any type that pydantic can read from JSON, or None to leave outputs as they are.

    Make it before the run begins, so that a type which cannot be used is refused while nothing has been spent.
    """

    def __init__(self, wanted: Any) -> None:
        self.schema: JsonObject | None = None
        """What to ask of a model. Plain text needs no schema."""
        self._name = wanted.__name__ if isinstance(wanted, type) else repr(wanted)
        self._adapter: TypeAdapter[Any] | None = None
        if wanted is None:
            return
        if isinstance(wanted, dict | str):
            raise WorkbenchError(f"output_type is a type, such as a pydantic model, and not {wanted!r:.60}.")
        try:
            self._adapter = TypeAdapter(wanted)
            if wanted is not str:
                self.schema = self._adapter.json_schema() or None
        except PydanticUserError:
            raise WorkbenchError(
                f"output_type {self._name} cannot be read from JSON. Use a pydantic model or a dataclass."
            ) from None

    def convert(self, result: Result) -> Result:
        """Convert the output of a run that is done. Raises WorkbenchError if it does not fit."""
        if self._adapter is None or result.status != Status.DONE:
            return result
        try:
            output = _read(self._adapter, result.output)
        except ValidationError as error:
            faults = [
                f"{'.'.join(map(str, ('output', *fault['loc'])))}: {fault['msg']} (got {fault['input']!r:.80})."
                for fault in error.errors()[:_FAULTS_SHOWN]
            ]
            raise WorkbenchError(
                f"Run {result.run_id} is done, but its output is not a {self._name}. {' '.join(faults)} "
                f"`result({result.run_id!r})` gives the output as it is."
            ) from error
        values = {each.name: getattr(result, each.name) for each in fields(result)}
        return TypedResult(**values | {"output": output}, recorded=result.output)


def _read(adapter: TypeAdapter[Any], output: Json) -> Any:
    """Read through JSON text, so that a strict model takes dates and enums in their JSON forms."""
    try:
        return adapter.validate_json(compact(output))
    except ValidationError:
        if isinstance(output, str):  # An agent without a schema may have written JSON as its text.
            with suppress(ValidationError):
                return adapter.validate_json(output)
        raise
