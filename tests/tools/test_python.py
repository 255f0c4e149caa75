import asyncio
import subprocess
import sys
import textwrap

import pytest

from workbench import ToolContext, tool
from workbench.errors import ToolError
from workbench.tools.python.loader import PythonTools

HEADER = "from workbench import ToolContext, tool\n"


def no_context():
    raise AssertionError("the context was built for a tool that does not take it")


@pytest.fixture
def tools():
    return PythonTools()


@pytest.fixture
def write(tmp_path):
    def write(source, name="tools/main.py", header=HEADER):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(header + textwrap.dedent(source).lstrip("\n"))
        return path

    return write


def test_a_tool_is_still_a_function():
    def double(number):
        return number * 2

    assert tool(double) is double
    assert tool(acts=True)(double)(2) == 4


def test_the_signature_comes_from_the_function(tools, write):
    source = '''
        @tool(acts=True, roles="sales")
        def send(title: str, context: ToolContext, schema: object, _id, copies: int = 1) -> bool:
            """Sends it."""
    '''
    (signature,) = tools.import_file(write(source)).signatures
    assert (signature.name, signature.description, signature.line) == ("send", "Sends it.", 2)
    assert (signature.acts, signature.idempotent, signature.roles) == (True, False, ("sales",))
    assert signature.returns == {"type": "boolean"}
    assert list(signature.parameters["properties"].items()) == [
        ("title", {"type": "string"}),
        ("schema", {}),
        ("_id", {}),
        ("copies", {"type": "integer", "default": 1}),
    ]
    assert signature.parameters["required"] == ["title", "schema", "_id"]
    assert signature.parameters["additionalProperties"] is False


async def test_arguments_and_results_are_converted(tools, write):
    source = """
        from dataclasses import dataclass
        from datetime import date
        from pydantic import BaseModel

        class Order(BaseModel):
            line: Line

        @dataclass
        class Line:
            due: date

        @tool
        def postpone(order: Order, years: int) -> Line:
            return Line(order.line.due.replace(year=order.line.due.year + years))
    """
    assert tools.import_file(write(source, header="from __future__ import annotations\n" + HEADER)).problem is None
    arguments = {"years": "2", "order": {"line": {"due": "2020-01-02"}}}
    assert await tools.call("postpone", arguments, no_context) == {"due": "2022-01-02"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "'count' is missing"), ({"count": "x"}, "'count'.*integer"), ({"cuont": 1}, "Did you mean 'count'")],
)
async def test_wrong_arguments_are_named(tools, write, arguments, message):
    tools.import_file(write("@tool\ndef f(count: int): ..."))
    with pytest.raises(ToolError, match=message):
        await tools.call("f", arguments, no_context)


async def test_a_tool_gets_its_context_and_its_own_copy(tools, write, tmp_path):
    tools.import_file(write("@tool\ndef f(items, at: ToolContext):\n items[0].append(at.key)\n return items"))
    arguments = {"items": [[]]}
    result = await tools.call("f", arguments, lambda: ToolContext("run", "step", "ines", tmp_path, None, "key"))
    assert (result, arguments) == ([["key"]], {"items": [[]]})


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise ValueError('no')", r"^ValueError: no \(main.py:4\)$"),
        ("raise SystemExit(3)", r"^SystemExit: 3 \(main.py:4\)$"),
        ("next(iter([]))", "StopIteration"),
        ("from workbench.errors import ToolError; raise ToolError('as it is')", "^as it is$"),
        ("return object()", "cannot be written as JSON"),
    ],
)
async def test_failures_become_tool_errors(tools, write, kind, body, message):
    tools.import_file(write(f"@tool\n{kind} f():\n {body}"))
    with pytest.raises(ToolError, match=message):
        await tools.call("f", {}, no_context)


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("@tool\ndef f(:", 3, "SyntaxError"),
        ("import not_installed\n@tool\ndef f(): ...", 2, "not_installed"),
        ("@tool(\n acts=True)\nasync def f(): ...\nraise SystemExit", 5, "SystemExit"),
        ("\n\nimport broken\n@tool\ndef f(): ...", 2, "broken.py:2"),
        ("x = 1\n@tool\ndef f(*rest): ...", 3, "passed by name"),
        ("class Odd: ...\n@tool\ndef f(odd: Odd): ...", 3, "no JSON form"),
        ("@tool('name')\ndef f(): ...", 2, "only the keywords"),
    ],
)
async def test_a_broken_file_is_a_problem_and_gives_no_tools(tools, write, source, line, message):
    write("1 / 0", "tools/broken.py")
    loaded = tools.import_file(path := write(source))
    assert (loaded.signatures, loaded.names, loaded.problem.file, loaded.problem.line) == ((), ("f",), str(path), line)
    assert message in loaded.problem.message
    with pytest.raises(ToolError, match="not loaded"):
        await tools.call("f", {}, no_context)


async def test_each_folder_has_its_own_helpers_and_they_are_read_again(tools, write, tmp_path):
    for name in "ab":
        write(f"WORD = '{name}'", f"{name}/tools/words.py")
        tools.import_file(write(f"@tool\ndef {name}():\n import words\n return words.WORD", f"{name}/tools/main.py"))
    assert [await tools.call(name, {}, no_context) for name in "ab"] == ["a", "b"]
    write("WORD = 'c'", "a/tools/words.py")
    later = PythonTools()
    later.import_file(tmp_path / "a/tools/main.py")
    assert [await each.call("a", {}, no_context) for each in (tools, later)] == ["a", "c"]
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
async def test_a_file_loads_however_it_was_saved(tools, write, encoding):
    path = write("@tool\ndef f(): return 'é'")
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    tools.import_file(path)
    assert await tools.call("f", {}, no_context) == "é"


def test_the_modules_of_a_reading_go_with_it(write):
    tools, before = PythonTools(), set(sys.modules)
    tools.import_file(write("@tool\ndef f(): ..."))
    own = {name for name in sys.modules.keys() - before if name.startswith("_workbench_tools")}
    del tools
    assert own and own.isdisjoint(sys.modules)


async def test_siblings_share_a_module_and_register_only_their_own_tools(tools, write):
    second = write("calls = []\n@tool\ndef note():\n calls.append(1)", "tools/second.py")
    first = write("from second import calls, note\n@tool\ndef count():\n return len(calls)", "tools/first.py")
    assert [[each.name for each in tools.import_file(path).signatures] for path in (first, second)] == [
        ["count"],
        ["note"],
    ]
    await tools.call("note", {}, no_context)
    assert await tools.call("count", {}, no_context) == 1


@pytest.mark.parametrize(("library", "attribute"), [("json", "dumps"), ("yaml", "safe_load")])
def test_a_file_may_be_named_after_the_library_that_it_wraps(tools, write, library, attribute):
    assert tools.import_file(write(f"from {library} import {attribute}", f"tools/{library}.py")).problem is None


async def test_only_the_prints_of_tools_go_to_stderr(tools, write, capsys):
    source = """
        import asyncio
        print("file")

        @tool
        def blocking():
            print("sync")

        @tool
        async def waiting():
            await asyncio.sleep(0)
            print("async")
    """
    tools.import_file(write(source))

    async def host():
        print("host")

    await asyncio.gather(tools.call("waiting", {}, no_context), tools.call("blocking", {}, no_context), host())
    out, err = capsys.readouterr()
    assert out == "host\n"
    assert sorted(err.replace("\n", "")) == sorted("filesyncasync")


async def test_any_number_of_sync_tools_run_side_by_side(tools, write):
    tools.import_file(write("import threading\nall = threading.Barrier(50)\n@tool\ndef meet():\n return all.wait(30)"))
    assert sorted(await asyncio.gather(*(tools.call("meet", {}, no_context) for _ in range(50)))) == list(range(50))


def test_an_abandoned_call_does_not_block_the_exit():
    program = """
        import asyncio, time
        from workbench.threads import in_thread

        async def main():
            await asyncio.wait([asyncio.create_task(in_thread(time.sleep, 600))], timeout=0.01)

        asyncio.run(main())
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(program)], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
