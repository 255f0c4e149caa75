import shutil

import pytest

from tests.support.gallery import example
from workbench.analysis import whatif
from workbench.api.examples import bundled_examples
from workbench.evals import exam, record_exam
from workbench.tools.builtin.isolation import offline_wrapper


@pytest.mark.parametrize("name", [each.name for each in bundled_examples()])
async def test_an_example_passes_its_exam_and_one_made_from_its_run(tmp_path, name):
    if name == "code-review" and not (shutil.which("git") and offline_wrapper()):
        pytest.skip("needs git, and a way to cut off the network")
    async with example(tmp_path, name) as copy:
        written = await exam(copy.bench)
        assert len(written.outcomes) >= 2 and [miss for outcome in written.outcomes for miss in outcome.failures] == []

        answered = [outcome.result for outcome in written.outcomes if outcome.result.status == "done"]
        result = await copy.run(answered[-1].input if name in ("triage", "interview") else copy.inputs[0])
        said = iter(["I edit a note offline, then reconnect", "The edit vanishes", "Android 15, every time"])
        while result.pending:
            result = await copy.answer(result, (result.pending[0].options or [next(said)])[0])
        recording = await record_exam(copy.bench, result.run_id)
        [outcome] = (await exam(copy.bench, recording.name)).outcomes
        assert (result.status, outcome.failures, outcome.cost_micros) == ("done", [], result.cost_micros)

        if (await copy.steps(result))[""]["kind"] == "graph":
            report = await whatif(copy.bench, copy.agent)
            assert (report.runs, report.changed, report.unknown) == (1, [], [])
