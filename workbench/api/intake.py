"""Takes events in, and starts one run for each.

An event is first kept in the store, under a key by which its repeats are known. Later, one transaction both makes its
run and marks it as started. So a process may die at any moment, and any number may do this side by side.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping

from workbench.api.requests import RunRequest
from workbench.api.resources import Resources
from workbench.api.runner import ActiveRun, Admitted, Runner
from workbench.definitions.catalog import Catalog
from workbench.definitions.parsing.script_file import read_script
from workbench.definitions.problems import DefinitionError
from workbench.definitions.script import Script
from workbench.definitions.triggers import Trigger
from workbench.definitions.workspace import resolve_path
from workbench.engine.environment import require_prices
from workbench.errors import Conflict, NotFound, StoreError, WorkbenchError, suggest
from workbench.records.events import now, timestamp
from workbench.records.notices import Delivery, Notice, deliveries_of
from workbench.records.payloads import RunHeader, TriggerLink
from workbench.records.triggers import (
    Arrival,
    BadSignature,
    Challenge,
    EventState,
    Judgement,
    TriggerEvent,
    TriggerStatus,
)
from workbench.store.protocol import DailyBudgetUsed, EventTaken, MarkKind, TriggerEvents
from workbench.threads import in_thread
from workbench.triggers.judging import input_for, judge, unjudged, within_limits
from workbench.triggers.sources import poller_of, require_ready
from workbench.values import MICROS_PER_DOLLAR, to_micros

_FAILURES_SHOWN = 20
_REMARK_MS = 30_000
"""A note that says nothing new is not written again sooner, as every write makes other processes read the store."""


class Intake:
    """Does for the triggers whatever is asked, once. `listening.py` asks again and again."""

    def __init__(self, resources: Resources, runner: Runner, person: str) -> None:
        self._resources = resources
        self._runner = runner
        self._person = person
        self._starting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    # Looking

    async def defined(self) -> dict[str, Trigger]:
        """Return the triggers as they are written now. Raises DefinitionError if the settings have errors."""
        return (await self._catalog()).settings.triggers

    async def names(self, only: str | None) -> list[str]:
        """Return the names of all the triggers, or only the given one once it is known to exist."""
        if only is None:
            return list(await self.defined())
        _named(await self._catalog(), only)
        return [only]

    async def status(self, name: str) -> TriggerStatus:
        """Say how a trigger is doing."""
        trigger = _named(await self._catalog(), name)
        events = await self._events()
        poll = await events.marked(name, "poll")
        refusal = await events.marked(name, "refusal")
        daily_budget = trigger.daily_budget
        return {
            "name": name,
            "source": ", ".join(trigger.sources),
            "agent": trigger.agent,
            "error": await self._error_of(name),
            "last_poll": timestamp(poll.at) if poll and not trigger.webhook else None,
            "last_event": next(iter(await events.latest(name, None, 1)), None),
            "last_refused": {"at": timestamp(refusal.at), "reason": refusal.value} if refusal else None,
            "waiting": await events.count(name, "waiting"),
            "failed": await events.count(name, "failed"),
            "failures": await events.latest(name, "failed", _FAILURES_SHOWN),
            "daily_budget_micros": None if daily_budget is None else to_micros(daily_budget),
            "used_today_micros": None if daily_budget is None else await events.used_today(name),
        }

    async def latest(self, name: str, state: EventState | None, limit: int | None) -> list[TriggerEvent]:
        """Return a trigger's events, newest first."""
        _named(await self._catalog(), name)
        return await (await self._events()).latest(name, state, limit)

    def active_runs(self, name: str) -> list[ActiveRun]:
        """Return the trigger's runs that this process is running."""
        return [active for active in self._runner.active.values() if trigger_of(active.driver.run.state.header) == name]

    async def runs_under_way(self, name: str) -> int:
        """Count the trigger's runs that are queued, or at work in this process or on a worker."""
        queue, dispatch = (await self._resources.store()).queue, self._resources.dispatch
        elsewhere = await (dispatch.segments.count_of_trigger(name) if dispatch else queue.count(name))
        return elsewhere + len(self.active_runs(name))

    @property
    def has_workers(self) -> bool:
        """Whether the runs go to a cluster's workers, so that only the store tells when one ends."""
        return self._resources.only_queues

    # Taking events in

    async def poll(self, name: str) -> bool:
        """Keep what is new at the trigger's source, and note any error. Returns whether there is more to read."""
        events = await self._events()
        try:
            trigger = await self.sound(name)
            await in_thread(require_ready, trigger, self._resources.folder)
            poller = poller_of(trigger, self._resources.folder)
            if poller is None:
                await self._note(name, "poll", None)
                return False
            marked = await events.marked(name, "cursor")
            cursor = marked.value if marked else None
            found = await in_thread(poller.poll, cursor)
            await asyncio.gather(*(self._keep(name, trigger, arrival, revive=False) for arrival in found.arrivals))
            if found.cursor != cursor:
                await events.mark(name, "cursor", found.cursor)
        except StoreError:
            raise
        except Exception as error:  # Whatever is wrong with one source must not stop the others.
            await self._note(name, "poll", str(error) if isinstance(error, WorkbenchError) else repr(error))
            return False
        await self._note(name, "poll", found.error)
        return found.has_more

    async def deliver(self, name: str, headers: Mapping[str, str], body: bytes) -> TriggerEvent | Challenge:
        """Check a delivery to a webhook, keep its event, and start its run if its turn has come."""
        from workbench.triggers.webhooks import read_delivery

        trigger = (await self.defined()).get(name)
        if trigger is None or trigger.webhook is None:
            raise NotFound(f"There is no webhook {name!r}.")
        try:
            arrival = await in_thread(read_delivery, trigger.webhook, headers, body)
        except BadSignature as error:
            await self._note(name, "refusal", str(error))
            raise
        if isinstance(arrival, Challenge):
            return arrival
        events = await self._events()
        try:
            await self.sound(name)
        except DefinitionError as error:
            # Some senders never try again, so the event is kept although it cannot be judged.
            return await self._add(name, arrival, unjudged(arrival, str(error)), revive=True)
        event = await self._keep(name, trigger, arrival, revive=True)
        if event["state"] == "waiting":
            await self.start_waiting(name)
        return await events.find(event["id"])

    async def retry(self, id: str) -> TriggerEvent:
        """Judge an event that has failed or was ignored again, by its trigger as it is written now."""
        events = await self._events()
        event = await self._unstarted(id)
        trigger = await self.sound(event["trigger"])
        arrival = await events.arrival(event["id"])
        if arrival is None:
            raise Conflict(f"Event {event['id']} has been pruned. Send it again.")
        again = await self._keep(event["trigger"], trigger, arrival, revive=True)
        if again["id"] != event["id"]:
            await events.set_aside(event["id"], "ignored", f"By its `key` it is the same as event {again['id']}.")
        return again

    async def dismiss(self, id: str, person: str) -> TriggerEvent:
        """Give up an event that has failed or is waiting."""
        events = await self._events()
        event = await self._unstarted(id)
        await events.set_aside(event["id"], "ignored", f"Dismissed by {person}.")
        return await events.find(event["id"])

    # Starting runs

    async def start_waiting(self, name: str) -> list[Admitted]:
        """Start the events that wait, oldest first, as far as `concurrency` and `daily_budget` allow.

        If no run of the trigger could start, the reason is noted, and its events go on waiting.
        """
        events = await self._events()
        started: list[Admitted] = []
        async with self._starting[name]:
            while id := await events.next_waiting(name):
                try:
                    trigger, budget = await self._prepare(name)
                except StoreError:
                    raise
                except WorkbenchError as error:
                    await self._note(name, "start", str(error))
                    return started
                if await self.runs_under_way(name) >= trigger.concurrency or self._runner.was_interrupted:
                    break
                try:
                    if active := await self._start(name, trigger, budget, id):
                        started.append(active)
                except DailyBudgetUsed:
                    break
            marked = await events.marked(name, "start")
            if marked and marked.value:
                await events.mark(name, "start", None)
        return started

    async def _prepare(self, name: str) -> tuple[Trigger, float | None]:
        """Refuse what would refuse every event of the trigger. Returns it, and the budget of each of its runs."""
        resources = self._resources
        trigger = await self.sound(name)
        environment = await resources.environment()
        plan = resources.plan_for(environment, trigger.agent, script=self._script_of(trigger), stub=False)
        agent = plan.agents.get(trigger.agent)
        caps = (trigger.budget, agent.budget if agent else None, environment.catalog.settings.budget)
        budget = next((cap for cap in caps if cap is not None), None)
        require_prices(plan, trigger.agent, capped=budget is not None or trigger.daily_budget is not None)
        await self._runner.providers_for(environment, plan)
        return trigger, budget

    async def _start(self, name: str, trigger: Trigger, budget: float | None, id: str) -> Admitted | None:
        """Start one event's run. Returns None if another process has, or if the event cannot be run."""
        events = await self._events()
        link: TriggerLink = {"name": name, "event": id}
        if trigger.daily_budget is not None:
            link["daily_budget_micros"] = to_micros(trigger.daily_budget)
            left = (link["daily_budget_micros"] - await events.used_today(name)) / MICROS_PER_DOLLAR
            budget = left if budget is None else min(budget, trigger.daily_budget)
            # The store decides, as others may reserve meanwhile. This only saves reading the event's files.
            if left <= 0 or budget > left:
                raise DailyBudgetUsed
        arrival = await events.arrival(id)
        if arrival is None:
            return None
        try:
            request = RunRequest(
                name=trigger.agent,
                input=input_for(trigger, arrival),
                attach=arrival.files,
                person=trigger.person or self._person,
                script=self._script_of(trigger),
                budget=budget,
                trigger=link,
            )
            return await self._runner.start(request, None, at_once=True)
        except EventTaken:
            return None
        except (DailyBudgetUsed, StoreError):
            raise
        except WorkbenchError as error:
            reason = str(error).removesuffix(error.terminal_advice)
            await events.set_aside(id, "failed", reason)
            await self._tell(name, _failure_text(arrival, reason))
            return None

    # Helpers

    def _script_of(self, trigger: Trigger) -> Script | None:
        return None if trigger.script is None else read_script(resolve_path(self._resources.folder, trigger.script))

    async def _error_of(self, name: str) -> str | None:
        events = await self._events()
        poll = await events.marked(name, "poll")
        start = await events.marked(name, "start")
        try:
            trigger = await self.sound(name)
            (await self._catalog()).require(trigger.agent)
            # The process that runs the trigger knows best, as this one may have other environment variables.
            if poll is None:
                await in_thread(require_ready, trigger, self._resources.folder)
        except WorkbenchError as error:
            return str(error)
        return "\n".join(mark.value for mark in (poll, start) if mark and mark.value) or None

    async def _keep(self, name: str, trigger: Trigger, arrival: Arrival, *, revive: bool) -> TriggerEvent:
        arrival = within_limits(arrival)
        return await self._add(name, arrival, judge(trigger, arrival), revive=revive)

    async def _add(self, name: str, arrival: Arrival, judgement: Judgement, *, revive: bool) -> TriggerEvent:
        tell = []
        if judgement.state == "failed":
            tell = await self._deliveries(name, _failure_text(arrival, judgement.reason))
        return await (await self._events()).add(name, arrival, judgement, revive=revive, tell=tell)

    async def _tell(self, name: str, text: str) -> None:
        if deliveries := await self._deliveries(name, text):
            await (await self._resources.store()).outbox.add(deliveries)

    async def _deliveries(self, name: str, text: str) -> list[Delivery]:
        """Address a notice of the trigger to those who hear of its agent's failures."""
        settings = (await self._resources.environment()).catalog.settings
        if name not in settings.triggers or not self._resources.notifies:
            return []
        await self._runner.send_notices()
        return deliveries_of(settings, Notice("failed", "", settings.triggers[name].agent, text, trigger=name))

    async def _note(self, name: str, kind: MarkKind, error: str | None) -> None:
        events = await self._events()
        last = await events.marked(name, kind)
        if last is None or last.value != error or now() - last.at >= _REMARK_MS:
            await events.mark(name, kind, error)
        # Anyone can have a delivery refused, so that is no reason to notify.
        if error and kind != "refusal" and not (last and last.value):
            await self._tell(name, f"It cannot work, and keeps trying. {error}")

    async def _unstarted(self, id: str) -> TriggerEvent:
        event = await (await self._events()).find(id)
        if event["state"] == "started":
            refusal = Conflict(f"Event {event['id']} already has its run.")
            raise refusal.advising(f"See `workbench show {event['id']}`.")
        return event

    async def sound(self, name: str) -> Trigger:
        """Return a trigger as it is written now. Raises DefinitionError if it has errors."""
        catalog = await self._catalog()
        trigger = _named(catalog, name)
        if errors := [problem for problem in catalog.trigger_problems[name] if problem.severity == "error"]:
            raise DefinitionError(errors)
        return trigger

    async def _catalog(self) -> Catalog:
        catalog = (await self._resources.environment()).catalog
        catalog.require_settings()
        return catalog

    async def _events(self) -> TriggerEvents:
        return (await self._resources.store()).trigger_events


def trigger_of(header: RunHeader) -> str | None:
    """Return the name of the trigger that started a run."""
    return header["trigger"]["name"] if "trigger" in header else None


def _failure_text(arrival: Arrival, reason: str | None) -> str:
    return f"An event cannot be run, and is kept: {arrival.title:.200}\n{reason}"


def _named(catalog: Catalog, name: str) -> Trigger:
    triggers = catalog.settings.triggers
    if name not in triggers:
        raise NotFound(f"There is no trigger {name!r} in workbench.toml.{suggest(name, triggers)}")
    return triggers[name]
