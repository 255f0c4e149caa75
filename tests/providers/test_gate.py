"""The gate against simulated providers, in virtual time."""

import asyncio
import itertools
import math

import pytest

from tests.support.limits import Bucket, Outage, Refusal, Window
from tests.support.simulation import LATENCY, Simulation
from workbench.providers.pacing import Hold

SEEDS = range(3)


def never():
    return Outage(0, 0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("make_limit", "items", "workers"),
    [
        (lambda: Bucket(50), 300, 8),
        (lambda: Bucket(50), 300, 64),
        (lambda: Bucket(50, names_delay=False), 300, 8),
        (lambda: Bucket(5), 150, 8),
        (lambda: Bucket(500), 2000, 64),
        (lambda: Window(50), 300, 8),
    ],
    ids=["50 a minute", "many at once", "no retry-after", "5 a minute", "500 a minute", "fixed window"],
)
def test_a_batch_goes_at_nearly_the_providers_limit_with_few_refusals(make_limit, items, workers, seed):
    limit = make_limit()
    simulation = Simulation(limit, seed)
    seconds = simulation.run(simulation.batch(items, workers))
    assert len(simulation.accepted) == items
    assert seconds <= 1.15 * (limit.last_start(items) + LATENCY)
    assert len(simulation.refused) < items / 4
    assert simulation.holds == {Hold.RATE_LIMIT}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("status", [429, 529])
def test_a_batch_outlasts_an_outage_and_is_soon_back_at_full_speed(status, seed):
    simulation = Simulation(Outage(5, 300, status), seed)
    seconds = simulation.run(simulation.batch(300))
    assert len(simulation.accepted) == 300
    assert seconds <= 1.15 * (300 + 300 * LATENCY / 8)
    assert len(simulation.refused) < 40


def test_a_provider_that_is_down_is_not_stormed_by_all_who_wait():
    simulation = Simulation(Outage(0, 120))
    simulation.run(simulation.call(), simulation.batch(200, workers=200, after=0.2))
    assert len(simulation.accepted) == 201 and len(simulation.refused) < 20
    assert Hold.OVERLOAD in simulation.holds and Hold.RATE_LIMIT not in simulation.holds


def test_no_call_starts_before_the_time_that_the_server_named():
    simulation = Simulation(Outage(0, 1, 429, retry_after=90))
    simulation.run(simulation.call(), simulation.batch(5, after=10))
    assert len(simulation.refused) == 1 and 90 <= min(simulation.accepted) < 92


@pytest.mark.parametrize("retry_after", [None, 0, 1e12])
def test_patience_runs_out_when_nothing_succeeds(retry_after):
    simulation = Simulation(Outage(0, math.inf, 429, retry_after))
    simulation.run(simulation.batch(8))
    assert simulation.gave_up == pytest.approx([600] * 8, abs=5)
    assert len(simulation.refused) < 150


def test_an_absurd_delay_does_not_close_the_gate_for_good():
    simulation = Simulation(Outage(0, 1, 429, retry_after=1e12), patience=30)
    simulation.run(simulation.call(), simulation.batch(1, after=40))
    assert (len(simulation.gave_up), simulation.accepted) == (1, [pytest.approx(40)])


def test_patience_lasts_while_other_calls_succeed_and_one_bad_call_hardly_slows_them():
    simulation = Simulation(never(), patience=30)
    simulation.run(simulation.call(Outage(0, math.inf, 429)), simulation.batch(800))
    assert len(simulation.accepted) == 800 and simulation.accepted[-1] < 1.15 * 800 * LATENCY / 8
    assert simulation.gave_up[0] > simulation.accepted[-1] + 30


def test_the_pace_recovers_once_the_limit_is_lifted():
    class Lifted(Bucket):
        def refusal(self, now) -> Refusal | None:
            return super().refusal(now) if now < 200 else None

    simulation = Simulation(Lifted(20))
    simulation.run(simulation.batch(1000))
    assert sum(280 <= start < 340 for start in simulation.accepted) > 0.9 * 60 * 8 / LATENCY


def test_a_slow_pace_is_forgotten_after_a_quiet_minute():
    simulation = Simulation(Bucket(20))
    simulation.run(simulation.batch(60), simulation.batch(8, after=1000))
    assert simulation.accepted[-8:] == pytest.approx([1000] * 8, abs=0.1)


def test_the_ceilings_hold_and_waiting_under_them_uses_no_patience():
    simulation = Simulation(never(), patience=0.5, concurrency=2)
    simulation.run(simulation.batch(30))
    assert (len(simulation.accepted), simulation.most_in_flight, simulation.holds) == (30, 2, {Hold.CONCURRENCY})

    simulation = Simulation(never(), patience=0.5, requests_per_minute=20)
    simulation.run(simulation.batch(30))
    assert [b - a for a, b in itertools.pairwise(simulation.accepted)] == pytest.approx([3] * 29)
    assert simulation.holds == {Hold.REQUESTS_PER_MINUTE}


def test_a_cancelled_call_gives_up_its_place():
    simulation = Simulation(never(), concurrency=1)

    async def impatient():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(simulation.call(), 0.5)

    simulation.run(impatient(), impatient(), simulation.batch(3, after=0.1))
    assert len(simulation.accepted) == 4 and simulation.accepted[1] == pytest.approx(0.5)


@pytest.mark.parametrize(("status", "successes", "stuck"), [(529, 0, 0), (429, 0, 1), (429, 300, 4)])
def test_calls_count_as_stuck_only_under_a_rate_limit_and_only_one_unless_others_succeed(status, successes, stuck):
    simulation = Simulation(never(), patience=200)
    refused = [simulation.call(Outage(0, math.inf, status)) for _ in range(4)]
    simulation.run(*refused, simulation.batch(successes, workers=2))
    assert sum(caller.is_stuck for caller in simulation.callers) == stuck


@pytest.mark.parametrize("seed", SEEDS)
def test_many_calls_that_are_always_refused_do_not_starve_one_that_is_not(seed):
    simulation = Simulation(never(), seed, patience=200)
    refused = [simulation.call(Outage(0, math.inf, 429, retry_after=0)) for _ in range(8)]
    simulation.run(*refused, simulation.batch(10, workers=1, after=35))
    assert len(simulation.accepted) == 10 and simulation.accepted[-1] < 140
