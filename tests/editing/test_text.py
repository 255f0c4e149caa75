"""What a change does to the text of a file."""

import json
import random
from difflib import SequenceMatcher
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from workbench.definitions.parsing.reading import has_front_matter, read_document
from workbench.definitions.parsing.scan import scan
from workbench.editing import OUTPUT_STARTERS, Draft, add_node, connect
from workbench.errors import WorkbenchError

GALLERY = [
    p for p in scan(Path(__file__).parents[2] / "agents").definitions if p.suffix != ".md" or has_front_matter(p)
]

ODD = """\
# head
---
description:   'It''s é😀'   # why
anchored: &base
    a: 1   # one
    b: [x, "y"]
merged:
    <<: *base
    c: &word hello
again: *base
word: *word
empty:
folded: >-
    one two
    three
    # not a comment
literal: |+  # keep
    text

flush:
- a
# between
- - b
  - c
- &item
  k: v
-
  k: |
    v
  l: !!str 5
-
spread: [
    one,  # first
    {k: , <<: *base, m: *item},
    [a: b],
]
plain: two
    lines
last: x
        # indented
end: |
    no newline"""
FILES = {
    "odd.yaml": ODD,
    "new.yaml": "",
    "flow.yml": "{a: 1, b: [2, {c: 3}]}  # all\n",
    "spread.json": json.dumps({"a": "😀", "b": [1, {"c": None}], "d": {}}, indent="\t"),
    "line.json": '{"a":1,"b":[true,{"c":"d"}]}\n',
    "front.md": "\n---\na: |\n  b\nc: [d]\n---\n\nBody\n",
}
AWKWARD = [
    "yes",
    "{{x}}",
    "a: b",
    "---",
    "a\n---\nb\n",
    " a\nb",
    "a #b",
    "007",
    "1e3",
    "null",
    "",
    "a\n\n",
    "<<",
    "- a",
]
AWKWARD += [
    "a,b",
    "it's",
    "a\r\nb",
    "a\x85b\u2028",
    "a \n\tb ",
    "word " * 40 + "end",
    "a\n  ",
    "\ufeffa",
    "a\n# b",
    "?",
]
TEXTS = st.sampled_from(AWKWARD) | st.text(max_size=8) | st.text("ab \n:#-'\"|>{}\t", max_size=8)
SCALARS = TEXTS | st.none() | st.booleans() | st.integers(-9, 9) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(TEXTS, v, max_size=3), max_leaves=5)


def places(value, where=()):
    """Yield the path and the value of everything inside a value."""
    if isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, list):
        parts = enumerate(value)
    else:
        return
    for key, part in parts:
        yield (*where, key), part
        yield from places(part, (*where, key))


def differences(before, after):
    matcher = SequenceMatcher(None, before.split("\n"), after.split("\n"), autojunk=False)
    return [opcode[1:] for opcode in matcher.get_opcodes() if opcode[0] != "equal"]


def sample_of_values(data, chance):
    """Pick up to two values of each type, counting long and short texts as different types."""
    kinds = {}
    for where, value in places(data):
        if not isinstance(value, dict | list):
            kinds.setdefault((type(value), is_long(value)), []).append((where, value))
    return [place for found in kinds.values() for place in chance.sample(found, min(2, len(found)))]


def is_long(value):
    return isinstance(value, str) and (len(value) > 80 or "\n" in value)


def test_changing_a_value_of_the_gallery_changes_only_its_lines():
    assert len(GALLERY) > 40
    for path in GALLERY:
        draft, document = Draft.open(path), read_document(path)
        for where, value in sample_of_values(draft.data, random.Random(path.name)):
            draft.set(where, f"X{value}" if isinstance(value, str) else 77)
            (first, last, start, end), *others = differences(document.text, draft.text)
            if is_long(value):
                lines = document.text.split("\n")
                touched = [line for opcode in [(first, last), *others] for line in lines[opcode[0] : opcode[1]]]
                assert all(line.strip() in value for line in touched) or (last - first, others) == (1, []), where
            else:
                assert (last - first, end - start, others) == (1, 1, []), (path, where)
                assert last == document.line(where) or "*" in document.text.split("\n")[first]
            draft.set(where, value)
            assert not draft.changed


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(choices=st.data())
def test_what_is_set_is_read_back(draft_of, name, choices):
    draft = draft_of(FILES[name], name)
    for _ in range(choices.draw(st.integers(1, 3))):
        found = [(where, value) for where, value in places(draft.data) if where != ("system_prompt",)]
        where, old = choices.draw(st.sampled_from([*found, (("fresh",), None)]))
        action, value = choices.draw(st.sampled_from(["set", "delete", "add"])), choices.draw(VALUES)
        if action == "delete":
            draft.delete(where)
        elif action == "add" and isinstance(old, list):
            place = choices.draw(st.integers(0, len(old)))
            draft.set(where, [*old[:place], value, *old[place:]])
        else:
            if action == "add" and isinstance(old, dict):
                where = (*where, choices.draw(TEXTS))
            draft.set(where, value)
            assert dict(places(draft.data))[where] == value
    assert draft_of(draft.text, name).data == draft.data


@pytest.mark.parametrize("name", ["desk.yaml", "desk.json", "desk.md"])
def test_awkward_prompts_are_read_back(tmp_path, draft_of, name):
    for text in AWKWARD:
        draft = Draft.new(tmp_path / name)
        draft.set(("description",), text)
        draft.set(("system_prompt",), f"A{text}Z")
        prompt = f"A{text}Z".replace("\r", "") if name == "desk.md" else f"A{text}Z"
        assert draft_of(draft.text, name).data == {"description": text, "system_prompt": prompt}


@pytest.mark.parametrize(
    ("before", "where", "value", "after"),
    [
        ("a:   'x'  # why\n", ("a",), "it's", "a:   'it''s'  # why\n"),
        ("a: x  # why\nb: 1\n", ("a",), "one\ntwo", "a: |-  # why\n  one\n  two\nb: 1\n"),
        ("a: |  # why\n     x\n\nb: 1", ("a",), "y\n", "a: |  # why\n     y\n\nb: 1"),
        ("a:  # why\nb: 1\n", ("a",), 2, "a: 2  # why\nb: 1\n"),
        ("a: { b: 1,  c: 2.00 }\n", ("a", "b"), "{{x}}", 'a: { b: "{{x}}",  c: 2.00 }\n'),
        ("a: [\n  x,  # one\n  y  # two\n]\n", ("a", 2), "z", "a: [\n  x,  # one\n  y,  # two\n  z\n]\n"),
        ("a:\n- x\n# b\nb: 1\n", ("a", 1), "y", "a:\n- x\n- y\n# b\nb: 1\n"),
        ("a:\n    b: 1\n", ("graph", "nodes"), ["x"], "graph:\n    nodes:\n        - x\na:\n    b: 1\n"),
        ("maxSteps: 1\n", ("max_steps",), 2, "maxSteps: 2\n"),
        ("maxSteps: 1\n", ("model_tier",), "fast", "modelTier: fast\nmaxSteps: 1\n"),
        ("outputSchema: {a_b: 1}\n", ("output_schema", "c_d"), 2, "outputSchema: {a_b: 1, c_d: 2}\n"),
        ("timeout_ms: 1500\n", ("timeout",), "2s", "timeout_ms: 2000\n"),
        ("timeout_ms: 1500\n", ("timeout",), "soon", "timeout: soon\n"),
        ("a: &s {x: 1}\nb: *s\nc: 1\n", ("c",), 2, "a: &s {x: 1}\nb: *s\nc: 2\n"),
        ("a: &s {x: 1}\nb: *s\n", ("a", "x"), 2, "a: &s {x: 2}\nb: *s\n"),
        ("a: &s {x: 1}\nb: *s\n", ("b", "x"), 2, "a: &s {x: 1}\nb: {x: 2}\n"),
        ("a: &s {x: 1}\nb: {<<: *s, k: 2}\n", ("a",), {"z": 1}, "a: &s {z: 1}\nb: {<<: *s, k: 2}\n"),
        ("a: &s {x: 1}\nb: *s\n", (), {"b": {"x": 1}}, "b: {x: 1}\n"),
        ("a: &s {x: 1}\nb: {<<: *s, y: 2}\n", ("b", "x"), 3, "a: &s {x: 1}\nb: {<<: *s, x: 3, y: 2}\n"),
        ("a: {{x}}\nb: 1\n", ("a",), "{{x}}", 'a: "{{x}}"\nb: 1\n'),
        ("a: {{x}}\nb: 1\n", ("b",), 2, "a: {{x}}\nb: 2\n"),
        ("a: 1\na: 2\nb: 1\n", ("b",), 2, "a: 1\nb: 2\n"),
        ("# only this\n", ("a",), "no", '# only this\na: "no"\n'),
    ],
)
def test_yaml_keeps_its_manner(draft_of, before, where, value, after):
    draft = draft_of(before)
    draft.set(where, value)
    assert draft.text == after
    assert draft_of(after).data == draft.data or where == ("timeout",)


def test_a_key_that_is_cleared_and_typed_again_keeps_its_place_and_comment(draft_of):
    draft = draft_of("maxSteps: 3  # enough\nname: desk\n")
    draft.delete(("max_steps",))
    draft.set(("max_steps",), 4)
    assert draft.text == "maxSteps: 4  # enough\nname: desk\n"


def test_comments_stay_with_their_items(draft_of):
    draft = draft_of("graph:\n  nodes:\n    - {id: a}  # A\n    # about b\n    - id: b  # B\n      maxVisits: 2\n")
    draft.delete(("graph", "nodes", 0))
    draft.set(("graph", "nodes", 0, "max_visits"), 3)
    assert draft.text == "graph:\n  nodes:\n    # about b\n    - id: b  # B\n      maxVisits: 3\n"

    items = ["  # about a\n  - a\n", "  # about b\n  # and more\n  - b  # B\n", "  # about c\n  - c\n"]
    for gone in range(3):
        draft = draft_of("tools:  # all\n  # apart\n\n" + "".join(items))
        draft.delete(("tools", gone))
        assert draft.text == "tools:  # all\n  # apart\n\n" + "".join(items[:gone] + items[gone + 1 :])
    draft = draft_of("edges:\n  # e1\n  - a  # A\n")
    draft.delete(("edges", 0))
    assert draft.text == "edges: []\n"


def test_json_keeps_its_layout(draft_of):
    draft = draft_of('{\n    "name": "\\u00e9",\n    "tools": ["a"]\n}', "desk.json")
    draft.set(("tools",), ["b", "a"])
    draft.set(("graph", "nodes"), [{"id": "a"}])
    graph = '"graph": {\n        "nodes": [\n            {"id": "a"}\n        ]\n    }'
    assert draft.text == f'{{\n    "name": "\\u00e9",\n    "tools": ["b", "a"],\n    {graph}\n}}'


def test_only_the_keys_of_the_format_are_respelled(draft_of):
    command = draft_of("implementation: run_command\nconfig: {allowOptions: true, timeoutMs: 500}\n")
    assert command.data["config"] == {"allow_options": True, "timeout": 0.5}
    assert draft_of("implementation: mine\nconfig: {myKey: 1}\n").data["config"] == {"myKey": 1}
    graph = draft_of("graph: {flow: a -> b, nodes: [{id: a, routeOn: x, input: {maxVisits: 1}}]}\n")
    assert graph.data["graph"] == {"flow": "a -> b", "nodes": [{"id": "a", "route_on": "x", "input": {"maxVisits": 1}}]}


def test_new_files_look_like_the_gallery(tmp_path):
    for path in GALLERY:
        if path.stem in ("triage-classifier", "triage-reply-writer", "triage-ask-intent", "triage-read-help"):
            draft = Draft.new(tmp_path / path.name)
            for key, value in reversed(Draft.open(path).data.items()):
                draft.set((key,), value)
            assert draft.text == path.read_text("utf-8")
    draft = Draft.new(tmp_path / "desk.yaml")
    add_node(draft, {"route_on": "kind", "id": "sort"})
    add_node(draft, {"id": "reply", "input": {"text": "{{input}}"}})
    connect(draft, "sort", "reply", route="else")
    assert draft.text == (
        'graph:\n  nodes:\n    - {id: sort, route_on: kind}\n    - {id: reply, input: {text: "{{input}}"}}\n'
        "  edges:\n    - {from: sort, to: reply, route: else}\n"
    )


def test_the_order_of_a_schemas_properties_is_the_users(draft_of):
    draft = draft_of("output_schema:\n  properties:\n    route: {}  # kept\n    feedback: {}\n")
    draft.set(("output_schema",), OUTPUT_STARTERS["judge"])
    assert list(draft_of(draft.text).data["output_schema"]["properties"]) == ["feedback", "route"]


def test_a_change_that_cannot_be_spliced_is_refused(draft_of):
    draft = draft_of("? a\n: 1\n")
    with pytest.raises(WorkbenchError, match="in an editor"):
        draft.set(("a",), 10**200)
    assert (draft.data, draft.changed) == ({"a": 1}, False)
