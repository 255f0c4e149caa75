import pytest

from tests.support.gallery import example
from workbench import Workbench
from workbench.api.examples import bundled_examples, write_examples

NAMES = [each.name for each in bundled_examples()]
# These have a person choose by design. But for the interview, every other first sample must finish unattended.
ASKING = {"code-review", "helpdesk", "support"}


@pytest.fixture(params=NAMES)
async def copy(request, tmp_path):
    async with example(tmp_path, request.param) as opened:
        yield opened


def comparable(result):
    """Output files are in a folder that is named after the run."""
    return str(result.output).replace(result.run_id, "RUN")


async def test_the_examples_share_a_workspace_without_a_problem(tmp_path):
    write_examples(tmp_path, NAMES)
    async with Workbench.open(tmp_path) as bench:
        assert await bench.check() == []


async def test_alone_it_checks_clean_and_runs_every_sample(copy):
    assert await copy.bench.check() == []
    assert (copy.folder / "README.md").is_file()
    for input in copy.inputs:
        result = await copy.run(input)
        assert result.status in ("done", "paused"), (input, result.error)


async def test_the_first_sample_gives_the_same_output_through_the_sdk(copy):
    first = await copy.run(copy.inputs[0])
    answers = [question.options[0] for question in first.pending if copy.agent in ASKING]
    if copy.agent == "interview-bug":
        answers = ["I edit a note offline, then reconnect", "The edit vanishes", "Android 15, every time"]
    scripted = await copy.answer(first, *answers)
    await copy.bench.forget(*(note["id"] for note in await copy.bench.notes()))
    real = await copy.run_on_sdk(copy.inputs[0], *answers)
    assert (scripted.status, real.status) == ("done", "done"), (scripted.error, real.error)
    assert comparable(real) == comparable(scripted)
    assert not real.scripted
    assert {request.status for request in copy.api.requests} == {200}
