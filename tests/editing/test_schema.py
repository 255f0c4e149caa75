import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.scan import scan
from workbench.editing import Draft, definition_schema

VALIDATOR = Draft7Validator(definition_schema())


def test_every_gallery_definition_fits():
    Draft7Validator.check_schema(VALIDATOR.schema)
    documents = [read_document(path) for path in scan(Path(__file__).parents[2] / "agents").definitions]
    definitions = [document.data for document in documents if document.path.name != "README.md"]
    assert len(definitions) > 40
    for definition in definitions:
        VALIDATOR.validate(definition)


@pytest.mark.parametrize(
    ("definition", "valid"),
    [
        ({"maxSteps": 2, "timeout_ms": 500, "effort": None, "memory": {"readOnly": True}}, True),
        ({"graph": {"nodes": [{"id": 1, "value": None}], "edges": [{"from": 1, "to": "END", "route": True}]}}, True),
        ({"implementation": "ask_human", "config": {"options": [1, 2], "timeout": "5m"}}, True),
        ({"implementation": "remote", "config": {"url": "https://a.test", "agent": "a", "tokenEnv": "A"}}, True),
        ({"implementation": "echo", "config": {"value": 1}}, True),
        ({"implementation": "remote", "config": {"url": "https://a.test", "agent": "a"}}, False),
        ({"implementation": "read_file", "config": {"rot": "."}}, False),
        ({"implementation": "read_file", "max_steps": 1}, False),
        ({"implementation": "run_command"}, False),
        ({"max_step": 2}, False),
        ({"maxSteps": 0}, False),
        ({"timeout": "soon"}, False),
        ({"approval": "act"}, False),
        ({"graph": {"nodes": [{"id": "a", "rout_on": "b"}]}}, False),
        ({"graph": {"nodes": [{"id": "a", "value": 1}], "edges": [{"from": "a"}]}}, False),
    ],
)
async def test_the_schema_agrees_with_check(ws, definition, valid):
    ws.write("desk.json", definition)
    async with ws.open() as bench:
        errors = [problem for problem in await bench.check() if problem.severity == "error"]
    assert (VALIDATOR.is_valid(definition), not errors) == (valid, valid)


def test_init_points_its_yaml_at_what_schema_prints(ws):
    folder = ws.root / "fresh"
    printed = ws.json("--dir", folder, "schema")
    ws.cli("init", folder)
    drafts = [Draft.open(folder / "triage" / "triage.yaml"), Draft.new(folder / "new.yaml")]
    drafts[1].set(("max_steps",), 1)
    for draft in drafts:
        link = draft.text.partition("\n")[0].removeprefix("# yaml-language-server: $schema=")
        assert json.loads((draft.path.parent / link).read_text()) == printed == VALIDATOR.schema
    assert "$schema" not in (folder / "triage" / "scripts" / "triage.yaml").read_text()
    assert Draft.new(ws.dir / "new.yaml").text == ""
    assert ws.json("--dir", folder, "check") == []
