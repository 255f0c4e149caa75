"""The bundled examples, and the sample inputs that any folder of a workspace may offer in `data/samples.yaml`."""

import re
import shutil
import tempfile
from pathlib import Path

from workbench.definitions.fields import Model
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.settings import SETTINGS_FILE
from workbench.definitions.workspace import resolve_path
from workbench.errors import WorkbenchError
from workbench.records.workspace import Example
from workbench.tools.builtin.isolation import offline_wrapper
from workbench.values import Json

STARTER = "triage"

_NO_NETWORK = re.compile(r"^( +)network: false.*$", re.MULTILINE)
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the examples inside the package; a checkout has them beside it.
_BUNDLED = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "agents"


class _SamplesFile(Model):
    agent: str
    script: str
    inputs: list[Json]


def examples_in(workspace: Path) -> list[Example]:
    """Find the folders that offer samples, the starter first.

    Samples are a convenience, so a file that is not in their form is passed over.
    """
    found = []
    for file in sorted(workspace.glob("*/data/samples.yaml")):
        try:
            samples = _SamplesFile.model_validate(read_document(file).data)
        except ValueError:
            continue
        script = resolve_path(file.parent, samples.script)
        found.append(Example(file.parents[1].name, samples.agent, script, samples.inputs))
    return sorted(found, key=lambda example: example.name != STARTER)


def bundled_examples() -> list[Example]:
    """Return the examples that come with workbench."""
    return examples_in(_BUNDLED)


def write_examples(workspace: Path, names: list[str]) -> None:
    """Copy examples into a workspace, with settings if it has none, and the schema. Only that is ever overwritten."""
    from workbench.editing.schema_file import point_at_schema, write_schema  # the TUI loads this module as it starts

    if taken := [name for name in names if (workspace / name).exists()]:
        raise WorkbenchError(f"{workspace / taken[0]} already exists, so nothing was written. Choose another folder.")
    try:
        workspace.mkdir(parents=True, exist_ok=True)
        write_schema(workspace)
        for name in names:
            _copy(_BUNDLED / name, workspace / name)
            point_at_schema(workspace / name)
        if not (workspace / SETTINGS_FILE).exists():
            shutil.copyfile(_BUNDLED / SETTINGS_FILE, workspace / SETTINGS_FILE)
    except OSError as error:
        raise WorkbenchError(f"Cannot write to {workspace}: {error.strerror}. Choose another folder.") from None


def demo_workspace() -> tuple[Path, list[str]]:
    """Copy all the examples to a new folder. Returns it, and what had to be changed for this machine.

    The copy is left in place, so that its runs and files can be looked at later.
    """
    workspace = Path(tempfile.mkdtemp(prefix="workbench-demo-")).resolve() / "agents"
    write_examples(workspace, [example.name for example in bundled_examples()])
    remarks = []
    for file in workspace.glob("*/*.yaml"):
        text = file.read_text("utf-8")
        if _NO_NETWORK.search(text) and offline_wrapper() is None:
            remark = f"This machine cannot enforce `network: false`, so the demo's copy of {file.name} leaves it out."
            file.write_text(_NO_NETWORK.sub(rf"\1# {remark}", text), "utf-8")
            remarks.append(remark)
    return workspace, remarks


def add_trigger(workspace: Path, example: Example) -> bool:
    """Add the example's trigger to the settings, if it has one. Only a demo does, as a trigger starts runs unasked."""
    trigger = workspace / example.name / "data" / "trigger.toml"
    if not trigger.exists():
        return False
    with (workspace / SETTINGS_FILE).open("ab") as settings:
        settings.write(trigger.read_bytes())
    return True


def _copy(source: Path, target: Path) -> None:
    """Without the modes, as an installed package may be read-only."""
    target.mkdir()
    for entry in sorted(source.iterdir()):  # so that a folder trigger takes its samples in that order
        if entry.is_file():
            shutil.copyfile(entry, target / entry.name)
        elif entry.name != "__pycache__":
            _copy(entry, target / entry.name)
