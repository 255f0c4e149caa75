"""What `store/protocol.py` promises. Each test runs against SQLite and against PostgreSQL."""

import asyncio
import hashlib
import secrets

import pytest

from tests.support.workspace import until
from workbench.api.resources import Resources
from workbench.errors import Conflict, NotFound, QueueFull, StoreError
from workbench.records import events
from workbench.records.enums import Status
from workbench.records.listings import RunQuery, Viewer
from workbench.records.notices import Delivery, Notice
from workbench.records.triggers import Arrival, Judgement
from workbench.store.protocol import (
    Action,
    CancelMessage,
    ConversationBusy,
    ConversationStalled,
    EventTaken,
    KeyTaken,
)

pytestmark = pytest.mark.both_stores

PLAN = "{}"
AWKWARD = "nul \0, \x01\x02, '; DROP TABLE runs; -- ?1 :name $1 %s \\u0000 é 😀"
WAITING = (Status.PAUSED, Status.INTERRUPTED)


@pytest.fixture
async def open_store(ws):
    """Each store that this opens stands for another process."""
    opened = []

    async def open_store():
        opened.append(Resources(ws.dir, None))
        store = await opened[-1].store()
        store.leave = opened[-1].close
        return store

    yield open_store
    for resources in opened:
        await resources.close()


@pytest.fixture
async def store(open_store):
    return await open_store()


@pytest.fixture
async def other(open_store):
    return await open_store()


def header(**keys):
    plain = {"agent": "job", "input": "", "person": "ana", "conversation_id": None, "key": None}
    return plain | {"budget_micros": None, "scripted": False, "plan": sha256(PLAN.encode())} | keys


def sha256(data):
    return hashlib.sha256(data).hexdigest()


async def create(store, run_id=None, **keys):
    return await store.create(run_id or secrets.token_hex(8), header(**keys), PLAN, None)


async def ask(log, deadline=None):
    """Make the run's root step a question, and return its token."""
    token = secrets.token_hex(8)
    log.append(events.StepStarted, "", {"kind": "question", "name": "job", "input": "", "parent": None})
    question = {"question": AWKWARD, "context": None, "options": [], "cardinality": "text", "via": [], "to": "ana"}
    log.append(events.QuestionAsked, "", {"token": token, "deadline": deadline, **question})
    await log.commit()
    return token


def pause(log):
    return log.end(events.RunPaused, {"status": "paused"})


def finish(log):
    return log.end(events.RunFinished, {"status": "done", "output": None, "error": None})


async def ids(store, **query):
    return [run.run_id for run in await store.history.summaries(RunQuery(**query))]


async def race(*calls):
    """Return the results of the calls that went through, and the errors of the others."""
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    errors = [each for each in outcomes if isinstance(each, Exception)]
    return [each for each in outcomes if each not in errors], errors


async def test_any_text_reads_back_as_it_was_hashed(store, other):
    log = await create(store, input={AWKWARD: AWKWARD, "n": 1.10}, person=AWKWARD, key=AWKWARD)
    run_id, token = log.state.run_id, await ask(log)
    assert await other.history.header(run_id) == log.state.header
    assert await other.history.keyed(AWKWARD, AWKWARD) == run_id
    assert (await other.inbox.question(token[:6])).question == AWKWARD
    assert [event.seq for event in await other.history.events(run_id, after=1, limit=1)] == [2]
    assert (await other.history.verify(run_id))["ok"]


async def test_runs_are_found_by_prefix_words_status_and_viewer(store):
    await finish(await create(store, "ab10", input="Refund the café's order"))
    await create(store, "ab2f", person="sam", shared_with="support", input="refused")
    await create(store, "ac00", person="sam", agent="other")
    assert await ids(store) == ["ac00", "ab2f", "ab10"] and await ids(store, limit=1, before=3) == ["ab2f"]
    assert await ids(store, words="REFU") == ["ab2f", "ab10"] and await ids(store, words="café ord") == ["ab10"]
    assert await ids(store, words="order & !(:*") == await ids(store, status="done") == ["ab10"]
    assert await ids(store, viewer=Viewer("ana", ("support",))) == ["ab2f", "ab10"]
    assert await store.history.expand("ab2") == "ab2f"
    assert await store.history.runs_starting("a", Viewer("ana", ())) == ["ab10"]
    assert await store.history.runs_starting("a", Viewer("eve", ("support",))) == ["ab2f"]
    with pytest.raises(NotFound):
        await store.history.expand("a%")


async def test_a_run_has_one_owner_and_is_interrupted_when_that_goes(store, other, open_store):
    run_id = (await create(store)).state.run_id
    assert await other.claim(run_id, WAITING) is await store.claim(run_id, WAITING) is None
    revision = await other.history.revision()
    await store.leave()
    assert await until(lambda: ids(other, status="interrupted")) == [run_id]
    assert await other.history.revision() != revision
    claims, _ = await race(other.claim(run_id, WAITING), (await open_store()).claim(run_id, WAITING))
    assert claims.count(None) == 1


async def test_a_former_owner_can_write_no_event(store, other):
    old = await create(store)
    await old.abandon()
    new = await other.claim(old.state.run_id, WAITING)
    with pytest.raises(StoreError, match="taken over"):
        await ask(old)
    await ask(new)
    assert len(await store.inbox.pending()) == 1 and (await store.history.verify(old.state.run_id))["ok"]


async def test_one_key_starts_one_run(store, other):
    made, refused = await race(*(create(each, key="k") for each in (store, other, store, other)))
    assert len(made) == 1 and {type(error) for error in refused} == {KeyTaken}


async def test_an_answer_and_a_pause_never_miss_each_other(store, other):
    for _ in range(20):
        log = await create(store)
        token = await ask(log)
        has_paused, _ = await asyncio.gather(pause(log), other.inbox.answer(token, {"answer": "yes"}, "ana"))
        assert (log.state.run_id in await other.inbox.due()) == has_paused
        assert len(await store.inbox.messages(log.state.run_id)) == 1
    log = await create(store)
    await other.inbox.cancel(log.state.run_id, "sam")
    assert not await finish(log) and await store.inbox.messages(log.state.run_id) == [CancelMessage("sam")]


async def test_of_two_answers_and_an_expiry_exactly_one_closes_the_question(store, other):
    for turn in range(10):
        log = await create(store)
        token = await ask(log, deadline=store.now() + 600_000)
        answers = [each.inbox.answer(token, {"answer": name}, name) for name, each in (("a", store), ("b", other))]
        closers = [*answers, other.inbox.expire(token)]
        _, refused = await race(*(closers[::-1] if turn % 2 else closers))
        [message] = await store.inbox.messages(log.state.run_id)
        assert len(refused) == (2 if message.reply["outcome"] == "expired" else 1)
        assert {type(error) for error in refused} == {Conflict}


async def test_a_question_past_its_deadline_makes_its_run_due(store):
    log = await create(store)
    token = await ask(log, deadline=store.now() - 1)
    await pause(log)
    assert (await store.inbox.pending(), await store.inbox.due()) == ([], [log.state.run_id])
    with pytest.raises(Conflict, match="too late"):
        await store.inbox.answer(token, {"answer": "yes"}, "ana")


async def test_live_text_reaches_a_follower_and_goes_with_its_call(store, other):
    log = await create(store)
    with other.history.following(log.state.run_id) as wait:
        log.stream("model#1", "text", "one \0")
        await log.commit()
        log.stream("model#1", "text", "two")
        while await other.history.live(log.state.run_id) != {("model#1", "text"): "one \0two"}:
            await wait()
    log.end_stream("model#1")
    await log.commit()
    assert await other.history.live(log.state.run_id) == {}


async def test_a_conversation_has_one_writer(store, other, open_store):
    [log], refused = await race(*(create(each, conversation_id="c") for each in (store, other, store, other)))
    assert {type(error) for error in refused} == {ConversationBusy}
    assert [turn.run_id for turn in await other.conversations.turns("ana", "c")] == [log.state.run_id]
    await log.abandon()
    with pytest.raises(ConversationStalled):
        await create(other, conversation_id="c")
    await create(other, conversation_id="c", person="sam")
    assert [each["messages"] for each in await store.conversations.latest("sam", "job", 5)] == [1]


async def test_of_a_family_exactly_one_member_acts(store, other):
    await create(store, "a0")
    await create(other, "a1", forked_from={"run_id": "a0", "path": "", "length": 1})
    claims = [each.actions.claim(Action(id, "send", "mail", ["x"]), ()) for id, each in (("a0", store), ("a1", other))]
    assert sorted(map(len, await asyncio.gather(*claims))) == [0, 1]
    assert await store.history.forks("a0") == ["a1"]


async def test_a_claim_that_is_released_just_as_its_run_ends_is_gone(store):
    log = await create(store, "a0")
    await store.actions.claim(Action("a0", "send", "mail", ["x"]), ())
    log.commit()  # The run's last event will join this write, which is queued before the release.
    store.actions.release("a0", "send")
    await finish(log)
    await create(store, "a1", forked_from={"run_id": "a0", "path": "", "length": 1})
    assert await store.actions.claim(Action("a1", "send", "mail", ["x"]), ()) == []


async def test_notes_are_kept_once_and_found_by_the_stems_of_their_words(store):
    run_id = (await create(store)).state.run_id
    first = await store.notes.add("ana", "She prefers refunds by transfer", run_id, "a")
    assert await store.notes.add("ana", "again", run_id, "a") == first
    awkward = await store.notes.add("sam", f"A refund: {AWKWARD}", run_id, "b")
    assert await store.notes.search("ana", 'refunding OR "NEAR( & !', 5) == [first]
    assert await store.notes.latest(None, 5) == [awkward, first] and awkward.text.endswith(AWKWARD)
    with pytest.raises(NotFound):
        await store.notes.forget([first.id, 999])
    assert await store.notes.forget([first.id]) == 1 and await store.notes.search(None, "refund", 5) == [awkward]


async def test_prune_takes_a_runs_blobs_and_leaves_the_cache_and_tokens(store, other):
    data, entry = bytes(range(256)), {"output": AWKWARD, "reads": []}
    await store.blobs.put("a0", {sha256(data): data})
    await finish(await create(store, "a0"))
    store.cache.put("key", entry)
    secret, token = await store.tokens.issue("ana", listed=True)
    assert await other.blobs.get(sha256(data)) == data and not await other.blobs.hold("a1", [sha256(b"gone")])
    pruned = await other.prune(store.now() + 3_600_000, ["done"], cache=False, dry_run=False)
    assert pruned.run_ids == ["a0"] and await store.history.recorded_ids() == []
    assert (await other.cache.get("key"), await other.tokens.find(secret)) == (entry, token)
    await other.tokens.revoke(secret)
    assert await store.tokens.all() == []
    await store.require_sound()


async def test_an_event_is_kept_once_and_starts_one_run(store, other):
    arrival, judgement = Arrival("id", AWKWARD, {"text": AWKWARD}), Judgement("key", "waiting")
    adding = [each.trigger_events.add("mail", arrival, judgement, revive=False) for each in (store, other)]
    first, second = await asyncio.gather(*adding)
    assert first == second and await other.trigger_events.next_waiting("mail") == first["id"]
    assert (await other.trigger_events.arrival(first["id"])).data == arrival.data
    link = {"name": "mail", "event": first["id"]}
    made, [refusal] = await race(*(create(each, first["id"], trigger=link) for each in (store, other)))
    assert len(made) == await store.trigger_events.count("mail", "started") == 1 and type(refusal) is EventTaken


async def test_a_notice_has_one_sender_until_that_goes(store, other):
    delivery = Delivery("CHAT", Notice("alert", "", "job", AWKWARD), None)
    await store.outbox.add([delivery])
    assert list((await store.outbox.take("CHAT")).values()) == [delivery] and not await other.outbox.take("CHAT")
    await store.leave()
    await until(lambda: other.outbox.take("CHAT"))
    await other.outbox.mark_sent("CHAT")
    assert await other.outbox.backlogs() == []


async def test_a_queued_run_is_running_has_no_owner_and_is_claimed_once(store, other):
    await store.enqueue("aa", header(), PLAN, None, 2)
    await (await create(store, "bb")).leave_in_queue()
    with pytest.raises(QueueFull):
        await store.enqueue("cc", header(), PLAN, None, 2)
    await store.leave()
    assert await other.queue.first(None) == ["aa", "bb"] and await other.queue.count("mail") == 0
    assert await ids(other, status="running") == ["bb", "aa"] and await ids(other, status="interrupted") == []
    assert (await other.history.summary("aa")).queued and await other.claim("aa", WAITING) is None
    assert await other.claim("aa", [Status.RUNNING]) and await other.claim("aa", [Status.RUNNING]) is None
    await other.queue.remove("bb")
    assert await other.queue.count() == 0 and await ids(other, status="interrupted") == ["bb"]


async def test_a_waiting_message_is_told_of_the_one_just_ahead(store):
    await store.enqueue("aa", header(conversation_id="room"), PLAN, None, None)
    await create(store, "bb", conversation_id="room", queued=True)
    await store.enqueue("cc", header(conversation_id="room", queued=True), PLAN, None, None)
    await create(store, "dd", conversation_id="room", queued=True)
    for run_id, ahead in (("bb", "aa"), ("dd", "cc")):
        with pytest.raises(ConversationBusy) as busy:
            await store.conversations.join("ana", "room", run_id, "", "job")
        assert busy.value.run_id == ahead and await store.conversations.is_ahead(ahead, "")
    await finish(await store.claim("cc", [Status.RUNNING]))
    assert not await store.conversations.is_ahead("cc", "")
