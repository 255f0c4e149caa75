import itertools
import random

import pytest

from tests.support.workspace import call, probe, rule, statuses, until
from workbench import WorkbenchError
from workbench.errors import StoreError
from workbench.providers.scripted import ScriptedProvider
from workbench.store.log import RunLog

COSTLY = {"input_tokens": 10, "output_tokens": 1000}


async def test_parallel_calls_never_pass_the_cap_and_a_resume_can_raise_it(ws, bench):
    ws.agent("spender")
    ws.graph(
        "spree",
        "spender ?error-> rescue",
        {"id": "spender", "over": "input", "on_item_error": "collect"},
        probe("rescue"),
    )
    ws.serve(rule("spender", {"text": "ok", "delay": 0.05, "usage": COSTLY}))
    stopped = await bench.run("spree", list("abcdefgh"), budget=0.02)
    assert (stopped.status, stopped.error.kind, stopped.cost_micros, ws.marks()) == ("stopped", "budget", 15030, [])
    assert "budget of $0.02" in stopped.error.message
    assert (await bench.events(stopped.run_id))[-1]["type"] == "run_finished"
    with pytest.raises(WorkbenchError, match="only raise"):
        await bench.resume(stopped.run_id, budget=0.01)
    assert (await bench.resume(stopped.run_id, budget=0.03)).cost_micros == 5 * 5010
    assert (await bench.resume(stopped.run_id, budget=1)).cost_micros == ws.billed() == 8 * 5010


async def test_a_call_waits_for_reservations_rather_than_stopping(ws, bench):
    ws.agent("cheap")
    ws.graph("many", None, {"id": "cheap", "over": "input"}, budget=0.007)
    ws.serve(rule("cheap", {"text": "ok", "delay": 0.02}))
    assert (await bench.run("many", list("abcd"))).output == ["ok"] * 4
    calls = [request for request in ws.api.requests if request.path == "/v1/messages"]
    assert all(before.end <= after.start for before, after in itertools.pairwise(calls))


@pytest.mark.parametrize(("wanted", "status"), [(1500, "done"), (3000, "stopped")])
async def test_the_output_limit_is_lowered_to_what_fits(ws, bench, wanted, status):
    ws.agent("talker", max_output_tokens=50_000, budget=0.01)
    ws.serve(rule("talker", {"text": "words " * 50, "usage": {"output_tokens": wanted}}))
    result = await bench.run("talker", "go")
    assert 1900 < ws.calls()[0]["max_tokens"] < 2000
    assert (result.status, result.cost_micros <= 10_000) == (status, True)


async def test_the_providers_count_is_asked_for_only_when_the_size_does_not_fit(ws, bench):
    ws.agent("talker", budget=0.02)
    ws.serve(rule("talker", "ok"))
    for size in (100, 20_000):
        assert (await bench.run("talker", "x" * size)).status == "done"
    assert [request.path.rpartition("/")[2] for request in ws.api.requests] == ["messages", "count_tokens", "messages"]


async def test_a_piece_that_runs_out_stops_alone_and_its_coordinator_is_told(ws, bench):
    ws.agent("lead", delegates=["checker", {"to": "pricer", "budget": 0.009}], budget=0.05)
    ws.agent("checker")
    ws.agent("pricer", tools=["mark"], budget=1)
    ws.serve(
        rule("lead", {"tools": [call("checker", input="terms"), call("pricer", input="price")]}, turn=0),
        rule("pricer", {"tools": [call("mark", name="rate")], "usage": COSTLY}),
        rule("", "done"),
    )
    result = await bench.run("lead", "go")
    steps = {step["path"]: step for step in await bench.steps(result.run_id)}
    assert [steps[path]["status"] for path in ("", "checker", "pricer")] == ["done", "done", "stopped"]
    assert (steps["pricer"]["cost_micros"], steps["pricer"]["budget_micros"]) == (5010, 9000)
    assert "pricer ran out of its budget" in ws.calls("lead")[-1]["messages"][-1]["content"][1]["content"]


async def test_an_error_edge_catches_the_nodes_own_cap(ws, bench):
    ws.agent("poor", budget=0.001)
    ws.graph(
        "job", "poor ?error-> rescue", {"id": "poor", "retries": 2}, {"id": "rescue", "value": "{{input.error.kind}}"}
    )
    ws.serve()
    result = await bench.run("job", "go")
    assert (result.output, (await statuses(bench, result))["poor"], ws.calls()) == ("budget", "stopped", [])


async def test_the_settings_budget_serves_agents_that_name_none(ws, bench):
    ws.agent("plain")
    ws.agent("funded", budget=1)
    ws.serve(rule("", "ok"), settings="budget = 0.001")
    assert [(await bench.run(name, "go")).status for name in ("plain", "funded")] == ["stopped", "done"]


async def test_a_batch_shares_one_budget(ws, bench):
    ws.agent("spender")
    ws.serve(rule("spender", {"text": "ok", "usage": COSTLY}))
    result = await bench.batch("spender", list("abcde"), budget=0.012)
    assert (result.status, result.cost_micros) == ("stopped", 10_020)


async def test_a_token_budget_holds(ws, bench):
    ws.agent("worker", tools=["mark"], token_budget=1500, max_steps=100)
    ws.serve(rule("worker", {"tools": [call("mark", name="again")]}))
    result = await bench.run("worker", "go")
    assert (result.status, result.error.kind) == ("stopped", "tokens") and "token_budget" in result.error.message
    assert 500 < result.usage.total <= 1500


async def test_a_time_cap_keeps_what_was_streamed(ws, bench):
    ws.agent("slow", timeout="2s")
    ws.serve(rule("slow", {"text": "x" * 4000, "chunk_size": 4, "chunk_delay": 0.05}))
    result = await bench.run("slow", "go")
    model = (await bench.steps(result.run_id))[1]
    assert (result.error.kind, model["status"], model["incomplete"]) == ("time", "stopped", True)
    assert model["partial"]["text"].startswith("xxxx")


def grow(ws, pick, script, name, depth):
    """Define a random agent, graph or team, with a cap or without."""
    cap = {"budget": pick.choice([0.012, 0.03, 0.08])} if pick.random() < 0.5 else {}

    def turn(**reply):
        usage = {"input_tokens": pick.randint(0, 900), "output_tokens": pick.randint(0, 1000)}
        return {"usage": usage, "duration": pick.uniform(0.001, 0.01), **reply}

    shape = pick.choice(["team", "graph", "fanout"]) if depth else pick.choice(["plain", "judged"])
    below = [f"{name}{n}" for n in range(pick.randint(1, 3) if depth else 0)]
    for child in below:
        grow(ws, pick, script, child, pick.randrange(depth))
    if shape in ("graph", "fanout"):
        more = {"over": "[1, 2, 3]", "on_item_error": pick.choice(["fail", "collect"])} if shape == "fanout" else {}
        ws.graph(name, f"START -> {', '.join(below)}", *({"id": child, **more} for child in below), **cap)
        return
    team = [{"to": child} | ({"budget": 0.02} if pick.random() < 0.5 else {}) for child in below]
    ws.agent(name, delegates=team, max_depth=9, evaluators=[{"judge": "Good."}] * (shape == "judged"), **cap)
    script[name] = [turn(calls=[{"tool": child, "input": {"input": "x"}} for child in below])] * bool(below)
    script[name] += [turn(text="done")]
    script[f"{name}/judge"] = [turn(output={"route": "pass", "feedback": ""})]


@pytest.mark.parametrize("seed", range(30))
async def test_in_any_tree_with_any_timing_and_crashes_no_cap_is_passed(ws, seed, monkeypatch):
    pick, script, billed = random.Random(seed), {}, {}
    grow(ws, pick, script, "a", 3)
    ws.serve()
    complete, append = ScriptedProvider.complete, RunLog.append

    async def billing(self, request, meter):
        """The provider's own books: a call is paid for in full as soon as it is made."""
        usage, path = self._turn(request).usage, meter.on_delta.args[0]
        billed[path] = billed.get(path, 0) + usage.input_tokens + 5 * min(usage.output_tokens, request.max_tokens)
        return await complete(self, request, meter)

    def crashing(self, type, path, data):
        """Lose all that is not yet on disk, as a kill would."""
        if type == "charged" and "provider_usage" in data and pick.random() < 0.1:
            self._broken = self._broken or StoreError("crashed")
        append(self, type, path, data)

    monkeypatch.setattr(ScriptedProvider, "complete", billing)
    monkeypatch.setattr(RunLog, "append", crashing)
    async with ws.open() as bench:
        attempt = bench.run("a", "go", budget=pick.choice([0.02, 0.05, 0.2]), script=ws.script(**script))
        while True:
            try:
                result = await attempt
                break
            except StoreError:
                attempt = bench.resume((await bench.runs())[0].run_id)
        steps = await bench.steps(result.run_id)

    assert result.status in ("done", "stopped"), result.error
    real = {}
    for step in reversed(steps):
        below = [other for other in steps if other["parent"] == step["path"]]
        real[step["path"]] = billed.get(step["path"], 0) + sum(real[other["path"]] for other in below)
        assert step["kind"] == "model" or step["cost_micros"] == sum(other["cost_micros"] for other in below)
        assert real[step["path"]] <= step["cost_micros"] <= (step["budget_micros"] or step["cost_micros"])


async def test_a_call_cancelled_before_any_reply_is_charged_its_input(ws, bench):
    ws.agent("slow", budget=1)
    ws.serve(rule("slow", {"text": "never", "delay": 100}))
    started = await bench.run("slow", "x" * 1000, wait=False)
    await until(ws.calls)
    assert 1000 < (await bench.cancel(started.run_id)).cost_micros < 2000


@pytest.mark.parametrize(("model", "cost"), [("claude-sonnet-4-6", 3750), ("local", 3000)])
async def test_a_price_without_cache_rates_has_the_usual_ones(ws, bench, model, cost):
    ws.tier(model=model, price={"input": 3, "output": 15})
    ws.agent("writer")
    script = ws.script(writer=[{"text": "ok", "usage": {"cache_write_tokens": 1000}}])
    assert (await bench.run("writer", "Hi", script=script)).cost_micros == cost
