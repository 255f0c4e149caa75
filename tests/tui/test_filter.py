"""The filter takes several ways through the store's indexes. All must find the same runs."""

from tests.tui.driving import write
from workbench import Workbench
from workbench.tui.state.run_list import Query

WORDS = ["Refund", "refunds", "refusal", "Écran", "退款 now"]
FILTERS = [
    "ref",
    "refu",
    "REFUND",
    "refunds",
    "refundz",
    "tick",
    "ticket1",
    "ticket10 ref",
    "退",
    "退款",
    "款退",
    "écra",
    '"refund*',
    "退 tick",
]


async def test_a_filter_finds_what_a_plain_search_finds(folder):
    write(folder, {name + ".yaml": "graph: {nodes: [{id: one, value: 1}]}" for name in ("common", "rare")})
    async with Workbench.open(folder) as bench:
        for number in range(230):
            await bench.run("common" if number % 11 else "rare", f"{WORDS[number % 5]} ticket{number}")
        everything = await bench.summaries(Query().page(limit=1000))
        for words in FILTERS:
            terms = words.lower().strip('"*').split()
            matching = [
                run
                for run in everything
                if all(any(word.startswith(term) for word in run.preview.lower().split()) for term in terms)
            ]
            for field in ("", "status:do", "status:failed", "agent:rare", "agent:com status:done"):
                query = Query.parse(f"{field} {words}", ["common", "rare"])
                expected = [r for r in matching if query.agent in (None, r.agent) and query.status in (None, r.status)]
                assert await bench.summaries(query.page(limit=1000)) == expected, query
                if expected:
                    older = await bench.summaries(query.page(before=expected[0].number, limit=3))
                    assert older == expected[1:4], query
