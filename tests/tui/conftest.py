import pytest

from tests.tui.driving import write

DESK = {
    "desk/desk.yaml": """
        description: Sorts a message.
        graph:
          nodes:
            - {id: sort, ref: sorter, route_on: kind, min_confidence: 0.8}
            - {id: ask, ref: which, input: {context: "{{run.input}}"}}
            - {id: fix, ref: fixer, input: "{{run.input}}"}
            - {id: thank, value: Thank you.}
          edges:
            - {from: sort, to: fix, route: bug}
            - {from: sort, to: ask, route: else}
            - {from: ask, to: fix, route: bug}
            - {from: ask, to: thank, route: praise}
    """,
    "desk/sorter.yaml": """
        system_prompt: You sort messages into kinds.
        output_schema: {type: object}
    """,
    "desk/fixer.yaml": "{system_prompt: You write tickets., tools: [look_up]}",
    "desk/which.yaml": """
        implementation: ask_human
        config: {question: 'Which kind is it?', options: [bug, praise]}
    """,
    "desk/tools/look_up.py": '''
        from workbench import tool

        @tool
        def look_up(topic: str) -> str:
            """Find known faults."""
            return f"Fault 17 is about {topic}."
    ''',
    "desk/data/samples.yaml": "{agent: desk, script: ../scripts/desk.yaml, inputs: [It crashes, It looks odd]}",
    "desk/scripts/desk.yaml": """
        sorter:
          - when: crash|slow|doomed
            turns: [{output: {kind: bug, confidence: 0.9}, usage: {input_tokens: 500, output_tokens: 40}}]
          - turns: [{reasoning: Too vague to place., output: {kind: bug, confidence: 0.4}}]
        fixer:
          - when: slow
            turns: [{text: "Opening words, and then a great many more of them, one after another.", duration: 20}]
          - when: doomed
            turns: []
          - turns:
              - {reasoning: I should check first., calls: [{tool: look_up, input: {topic: exports}}]}
              - {text: "**Ticket** for List<int>", usage: {input_tokens: 900, output_tokens: 60}}
    """,
}


@pytest.fixture(autouse=True)
def private_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    write(tmp_path, {"config/workbench/tui.toml": "undo = 0\n"})
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "agents", DESK)
    return tmp_path / "agents"
