import pytest

from workbench.definitions.patterns import pattern_fault

UUID = r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"


@pytest.mark.parametrize(
    "pattern", ["(a{1000}){100000}", "((a{99}){99}){99}", r"(?x)([)]{999}) {999}", "a{999999999999}"]
)
def test_a_pattern_that_would_fill_the_memory_is_refused_uncompiled(pattern):
    assert "too large" in pattern_fault(pattern)


@pytest.mark.parametrize("pattern", [f"{UUID} {UUID}", r".{0,999999}", r"\{999999\}", "[{999999}]"])
def test_an_ordinary_one_is_not(pattern):
    assert pattern_fault(pattern) is None


async def test_check_refuses_such_a_pattern_in_a_schema(ws, bench):
    ws.agent("big", output_schema={"type": "string", "pattern": "(a{1000}){100000}"})
    assert [problem.field for problem in await bench.check()] == ["output_schema.pattern"]
