import os
import random

import pytest

from workbench.definitions.parsing.decoding import decode_text
from workbench.definitions.parsing.reading import read_document

FILES = {
    "a.yaml": "description: Zoë\nsystemPrompt: |-\n  one\n  two\n",
    "a.json": '{\n\t"description": "Zo\\u00eb",\n\t"system_prompt": "one\\ntwo"\n}\n',
    "a.md": "---\ndescription: Zoë\n---\n\none\ntwo\n",
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("name", FILES)
def test_files_read_the_same_however_they_are_saved(folder, name, encoding):
    folder.write(name, FILES[name].replace("\n", "\r\n").encode(encoding))
    folder.write("workbench.toml", "budget = 2\r\n".encode(encoding))
    catalog = folder.load()
    agent = catalog.agents["a"]
    assert (agent.description, agent.system_prompt, catalog.settings.budget) == ("Zoë", "one\ntwo", 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["{}", "\n", "# 翻訳\nname: a", "#一", "a: 😀", "\ufeff翻訳: []", "\ufeffперевод: []"])
def test_unicode_is_recognised_by_a_byte_order_mark_or_an_ascii_first_character(text, encoding):
    assert decode_text(text.encode(encoding)) == text.removeprefix("\ufeff")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_with_neither_is_refused_with_a_way_out(encoding):
    with pytest.raises(ValueError, match="Save the file as UTF-8"):
        decode_text("перевод: []".encode(encoding))


@pytest.mark.parametrize(("data", "reason"), [(b"ok\ncaf\xe9", "line 2"), (b"ab\0" + b"c" * 99, "binary")])
def test_what_is_not_text_is_refused(data, reason):
    with pytest.raises(ValueError, match=reason):
        decode_text(data)


def test_yaml_has_no_surprising_types(folder):
    words = ["yes", "no", "on", "off", "2026-01-05", "12:30", "010", "0x1F", "1_000", ".nan", "1e999", "="]
    path = folder.write("data/a.yaml", "".join(f"- {word}\n" for word in [*words, "true", "~", "-3", ".5", "1e3"]))
    assert read_document(path).data == [*words, True, None, -3, 0.5, 1000.0]


def test_aliases_and_merges(folder):
    path = folder.write("data/a.yaml", "a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\nc: *a\n")
    assert read_document(path).data == {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}, "c": {"x": 1, "y": 2}}


def test_json_keeps_surrogate_pairs_and_lines(folder):
    document = read_document(folder.write("data/a.json", b'{"a": "\\ud83d\\ude00 \\ud800",\n"b": [1,\n{"c": "]"}]}'))
    assert document.data == {"a": "😀 \ufffd", "b": [1, {"c": "]"}]}
    assert document.line(("b", 1, "c")) == 3


BAD = [
    ("a.yaml", "name: a\nsytem_prompt: x\n", 2, "Did you mean 'system_prompt'"),
    ("a.yaml", "budget: 1\nbudget: 2\n", 2, "repeated"),
    ("a.json", '{"budget": 1,\n"budget": 2}', 2, "repeated"),
    ("a.yaml", "max_steps: 1\nmaxSteps: 2\n", 2, "repeated"),
    ("a.yaml", "\nname: a\nsystem_prompt: {{input}}\n", 2, "Quote"),
    ("a.yaml", "name: a\nsystem_prompt: {{input}} and more\n", 2, "Quote"),
    ("a.yaml", "name: a\ndescription: Note: this\n", 2, "Quote"),
    ("a.yaml", "description: !done\n", 1, "Quote"),
    ("a.yaml", "graph:\n\tflow: a\n", 2, "tabs"),
    ("a.yaml", "name: a\n---\nname: b\n", 2, "second YAML document"),
    ("a.yaml", "name: a\nbudget: \x07\n", 2, "U+0007"),
    ("a.yaml", "budget: -1\n", 1, "at least 0"),
    ("a.yaml", "timeout: soon\n", 1, "not a duration"),
    ("a.yaml", "timeout_ms: 5s\n", 1, "milliseconds"),
    ("a.yaml", "thinking: yes\n", 1, "true or false"),
    ("a.yaml", "tools: echo\n", 1, "a list"),
    ("a.yaml", "approval: some\n", 1, "'none' or 'acts' or 'all'"),
    ("a.yaml", "implementaton: read_file\nconfig: {root: data}\n", 1, "'implementation'"),
    ("a.yaml", "", 1, "empty"),
    ("a.yaml", "- a\n", 1, "mapping"),
    ("a.yaml", "a: &a [*a]\n", 1, "anchor"),
    ("a.yaml", BOMB, 13, "aliases"),
    ("a.yaml", "[" * 200_000, 1, "64 levels"),
    ("a.json", "[" * 200_000, 1, "64 levels"),
    ("a.yaml", b"#" * 9_000_000, 1, "8 MB"),
    ("a.json", '{\n"budget": NaN}', 2, "finite"),
    ("a.json", '{\n"budget" 1}', 2, "not valid JSON"),
    ("a.md", "---\nname: a\n", 1, "never ends"),
    ("a.md", "---\nname: a\nbudgt: 1\n---\nHello", 3, "'budget'"),
    ("workbench.toml", "allow = []\nbudget = \n", 2, "not valid TOML"),
    ("workbench.toml", "allow = []\nbudget =\xa01\n", 2, "no-break space"),
    ("workbench.toml", "[models.fast]\n\nbase_ulr = 'x'\n", 3, "'base_url'"),
    ("workbench.toml", "\nbudget = 1\n[models.local]\nthinking = false\n", 2, "'model' is missing"),
]


@pytest.mark.parametrize(("name", "content", "line", "words"), BAD, ids=[f"{row[0]} {row[3]}" for row in BAD])
def test_a_mistake_gives_one_problem_on_its_line(folder, name, content, line, words):
    path = folder.write(name, content)
    problem = folder.only_problem()
    assert words in problem.message
    assert (problem.file, problem.line) == (str(path), line)


def test_the_scan_skips_what_is_not_a_definition_and_never_hangs(folder):
    for name in ("data/x.yaml", "deep/scripts/x.yaml", "exams/x.json", ".hidden/x.yaml", ".x.yaml", "README.md"):
        folder.write(name, "[")
    folder.write("notes.md", "---\n\nA rule, then prose.\n\n---\n")
    folder.write("deep/er/a.yml", "name: a")
    (folder.path / "deep/loop").symlink_to(folder.path)
    (folder.path / "knot.yaml").symlink_to("knot.yaml")
    for name in ("pipe.yaml", "pipe.md", "tools/pipe.py"):
        os.mkfifo(folder.path / name)
    catalog = folder.load()
    assert list(catalog.agents) == ["a"]
    assert [problem.file.rsplit("/")[-1] for problem in catalog.problems()] == ["knot.yaml", "pipe.yaml", "pipe.py"]


def test_mangled_text_gives_problems_and_never_an_exception(folder):
    text = (
        "name: a\ngraph:\n  nodes:\n    - &n {id: x, ref: echo, input: {value: '{{input}}'}, cache: {key: k}}\n"
        "    - {<<: *n, id: y, over: items}\n  edges:\n    - {from: x, to: y, condition: output == 1}\n"
    )
    chance = random.Random(1)
    broken = 0
    for _ in range(400):
        letters = list(text)
        for _ in range(chance.randint(1, 3)):
            letters[chance.randrange(len(letters))] = chance.choice("{}[]:,-&*!|>'\"#? \n\t1\u2028")
        folder.write("a.yaml", "".join(letters).encode())
        problems = folder.load().problems()
        assert all(problem.line and problem.message for problem in problems)
        broken += bool(problems)
    assert broken > 300


def test_merged_keys_keep_the_written_order(folder):
    folder.write(
        "g.yaml",
        """
        graph:
          nodes:
            - {id: one, value: &shared {b: 1, c: 1}}
            - {id: two, value: {a: 2, <<: *shared, d: 2, c: 2}}
        """,
    )
    assert list(folder.load().agents["g"].graph.nodes[1].value.items()) == [("a", 2), ("b", 1), ("c", 2), ("d", 2)]
