"""Reads a file of scripted replies."""

from pathlib import Path

from workbench.definitions.parsing.document import Document, Where
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.validation import build_list
from workbench.definitions.patterns import pattern_fault
from workbench.definitions.problems import DefinitionError, in_order
from workbench.definitions.script import Case, Script


def read_script(path: Path) -> Script:
    """Read a script, or raise DefinitionError with everything that is wrong in the file."""
    document = read_document(path)
    script: Script = {}
    if isinstance(document.data, dict):
        script = {agent: build_list(Case, cases, document, (agent,)) for agent, cases in document.data.items()}
    else:
        document.reject((), "A script maps each agent's name to a list of cases, as in 'name: [{turns: [...]}]'.")
    for agent, cases in script.items():
        for index, case in enumerate(cases):
            _check_case(case, document, (agent, index))
    if document.problems:
        raise DefinitionError(in_order(document.problems))
    return script


def _check_case(case: Case, document: Document, where: Where) -> None:
    _check_pattern(case.when, document, where)
    for index, turn in enumerate(case.turns):
        here = (*where, "turns", index)
        _check_pattern(turn.when, document, here)
        has_reply = turn.text is not None or "output" in turn.model_fields_set or turn.calls or turn.error
        if not has_reply and not any(document.rejected((*here, key)) for key in ("text", "output", "calls", "error")):
            document.report(here, "A turn needs 'text', 'output', 'calls' or 'error'.")


def _check_pattern(when: str | None, document: Document, where: Where) -> None:
    if when is not None and (fault := pattern_fault(when)):
        document.report((*where, "when"), f"This is not a valid regular expression: {fault}.")
