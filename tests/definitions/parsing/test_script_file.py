import pytest

from workbench.definitions.parsing.script_file import read_script
from workbench.definitions.problems import DefinitionError


def test_a_script_is_read(folder):
    text = "myAgent:\n- when: 404\n  turns: [{output: null}, {text: hi, usage: {inputTokens: 9}}]"
    [case] = read_script(folder.write("scripts/a.yaml", text))["myAgent"]
    assert (case.when, case.turns[1].usage.input_tokens) == ("404", 9)


def test_every_error_has_its_line(folder):
    text = "a:\n- when: (\n  turns:\n  - {}\n  - {txt: hi}\nb: hello\n"
    with pytest.raises(DefinitionError) as refusal:
        read_script(folder.write("scripts/a.yaml", text))
    places = [(problem.line, problem.field) for problem in refusal.value.problems]
    assert places == [(2, "a.0.when"), (4, "a.0.turns.0"), (5, "a.0.turns.1.txt"), (6, "b")]


def test_a_missing_script_is_named(tmp_path):
    with pytest.raises(DefinitionError, match=r"gone\.yaml.*No such file"):
        read_script(tmp_path / "gone.yaml")
