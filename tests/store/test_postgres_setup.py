"""Where a cluster begins and ends."""

import pytest

from workbench import Workbench

on_postgres = pytest.mark.parametrize("store_kind", ["postgres"])


def test_without_a_cluster_nothing_of_one_is_loaded_or_offered(ws):
    assert "needs [cluster]" in ws.cli("worker", code=2).stderr
    assert "--detach needs" in ws.cli("run", "mark", "x", "--detach", code=2).stderr and ws.marks() == []
    ws.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = ws.cli("run", "mark", "x").stderr
    assert "workbench.store.sqlite" in loaded
    assert not [name for name in ("psycopg", "temporalio", "api.cluster", "store.postgres") if name in loaded]


@on_postgres
def test_a_database_is_prepared_once_and_its_password_is_never_shown(ws, postgres):
    ws.use_postgres(ws.stack.enter_context(postgres.database(prepared=False)))
    assert "workbench store init" in ws.cli("runs", code=2).stderr
    assert "ready" in ws.cli("store", "init").stderr and "already" in ws.cli("store", "init").stderr
    ws.env["TEAM_DATABASE"] = postgres.url("missing").replace("desk@", "desk:hush-hush@")
    refusal = ws.cli("runs", code=2).stderr
    assert '"missing" does not exist' in refusal and "hush-hush" not in refusal


@on_postgres
async def test_what_an_exam_has_kept_is_opened_apart_from_the_cluster(ws, bench):
    (home := ws.dir / ".workbench/exams/kept").mkdir(parents=True)
    async with Workbench.open(ws.dir, home=home) as rehearsal:
        run_id = (await rehearsal.run("echo", "x")).run_id
    ws.env["WORKBENCH_HOME"] = str(home)
    assert ws.json("show", run_id)["output"] == "x" and await bench.runs() == []
