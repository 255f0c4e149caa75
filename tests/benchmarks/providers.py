"""Batches against providers that limit or refuse calls: python -m tests.benchmarks.providers

The gate is the real one. The provider and the clock are simulated, so the figures are the same on any machine.
"""

from functools import partial

from tests.support.limits import Bucket, Outage, Window
from tests.support.simulation import LATENCY, Simulation

ITEMS = 300
WORKERS = 8
SEEDS = range(20)
OUTAGE_SECONDS = 300
CASES = {
    "50 a minute": partial(Bucket, 50),
    "50 a minute, with no retry-after": partial(Bucket, 50, names_delay=False),
    "50 in each minute of the clock": partial(Window, 50),
    "five minutes of 529": partial(Outage, 5, OUTAGE_SECONDS, 529),
    "five minutes of 429": partial(Outage, 5, OUTAGE_SECONDS, 429),
}


def shortest_time(limit):
    if isinstance(limit, Outage):
        return OUTAGE_SECONDS + ITEMS * LATENCY / WORKERS
    return limit.last_start(ITEMS) + LATENCY


def main():
    print(f"{ITEMS} items, {WORKERS} at a time; the worst of {len(SEEDS)} seeds")
    print(f"{'':36}{'lost':>6}{'time / shortest':>18}{'refused / accepted':>21}")
    for title, make_limit in CASES.items():
        lost, slowness, refused = 0, 0, 0
        for seed in SEEDS:
            simulation = Simulation(make_limit(), seed)
            seconds = simulation.run(simulation.batch(ITEMS, WORKERS))
            lost = max(lost, ITEMS - len(simulation.accepted))
            slowness = max(slowness, seconds / shortest_time(simulation.limit))
            refused = max(refused, len(simulation.refused) / len(simulation.accepted))
        print(f"{title:36}{lost:6}{slowness:18.2f}{refused:21.2f}")
    print(f"{'target':36}{0:6}{1.15:18.2f}{0.25:21.2f}")


if __name__ == "__main__":
    main()
