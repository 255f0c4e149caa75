"""Makes a few tiny calls on each tier, for `workbench doctor --probe`. They are paid for, but not recorded."""

from dataclasses import dataclass

from workbench.api.doctor import Diagnosis, Health
from workbench.definitions.catalog import Catalog
from workbench.display.formatting import count, money
from workbench.display.text import one_line
from workbench.engine.agent.answers import InvalidAnswer, read_as_meant, require_substance
from workbench.engine.agent.prompts import tier_config
from workbench.errors import WorkbenchError
from workbench.providers.base import Meter, ModelError, ModelRequest, Provider
from workbench.providers.endpoint import endpoint_of
from workbench.providers.pool import Providers
from workbench.records.messages import Block, Message, ToolSpec, text_of, tool_calls_of
from workbench.records.model_config import ModelConfig
from workbench.values import JsonObject

# Enough for a model that reasons before it answers.
_MAX_OUTPUT_TOKENS = 2_000
_QUOTED_CELLS = 80
_SYSTEM = "You are a careful assistant. Keep your answers short."
_SCHEMA: JsonObject = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "green", "blue"], "type": "string"}, "letters": {"type": "integer"}},
    "required": ["colour", "letters"],
    "additionalProperties": False,
}
_TOOL: ToolSpec = {
    "name": "order_status",
    "description": "Look up where an order is.",
    "input_schema": {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]},
}


async def probe_tiers(catalog: Catalog) -> list[Diagnosis]:
    """Say of each tier whether its model answers, holds a schema and calls a tool.

    Tiers that would be sent the very same calls share one probe.
    """
    providers = Providers()
    probed: dict[tuple[str, str | None, str], Diagnosis] = {}
    found = []
    try:
        for name, tier in catalog.settings.models.items():
            subject = f"probe {name}"
            try:
                endpoint = endpoint_of(name, tier)
            except WorkbenchError:
                found.append(Diagnosis(subject, Health.ERROR, f"no call was made: see `tier {name}` above"))
                continue
            key = (
                endpoint.url,
                endpoint.key,
                tier.model_dump_json(include={"provider", "model", "api", "thinking", "effort"}),
            )
            if same := probed.get(key):
                found.append(Diagnosis(subject, same.status, f"the same as {same.subject}"))
                continue
            status, message = await _Probe(catalog, name, await providers.get(endpoint)).run()
            probed[key] = Diagnosis(subject, status, message)
            found.append(probed[key])
    finally:
        await providers.close()
    return found


@dataclass
class _Probe:
    """The calls on one tier. Each check raises ModelError or InvalidAnswer with the reason why it fails."""

    catalog: Catalog
    tier: str
    provider: Provider
    calls: int = 0
    cost_micros: int = 0

    async def run(self) -> tuple[Health, str]:
        try:
            await self._answer()
        except (ModelError, InvalidAnswer) as error:
            return Health.ERROR, f"does not answer: {error}"
        passed = ["answers"]
        problems = []
        checks = (
            (self._hold_schema, "holds a schema", "does not hold a schema"),
            (self._call_tool, "calls a tool", "does not call a tool"),
        )
        for check, success, failure in checks:
            try:
                await check()
            except (ModelError, InvalidAnswer) as error:
                problems.append(f"{failure}: {error}")
            else:
                passed.append(success)
        spent = count(self.calls, "call")
        if self._config().rates:
            spent += f", {money(self.cost_micros)}"
        lines = [f"{', '.join(passed)} ({spent})", *problems]
        return Health.WARNING if problems else Health.OK, "\n".join(lines)

    async def _answer(self) -> None:
        await self._final_text(self._config(), [_user("Reply with the one word: ready")])

    async def _hold_schema(self) -> None:
        question = _user("What colour is grass, and how many letters does that word have?")
        read_as_meant(await self._final_text(self._config(_SCHEMA), [question]), _SCHEMA)

    async def _call_tool(self) -> None:
        """Some servers fail only when a call's result is sent back, so that is tried too."""
        config = self._config().model_copy(update={"tools": [_TOOL]})
        question = _user("Where is order A17? Use the order_status tool.")
        _, content = await self._call(config, [question])
        calls = tool_calls_of(content)
        if not calls:
            said = one_line(text_of(content), _QUOTED_CELLS)
            raise InvalidAnswer(f'it wrote "{said}" instead. Give agents that have tools another tier.')
        if calls[0]["name"] != _TOOL["name"] or not isinstance(calls[0]["input"], dict):
            raise InvalidAnswer(f"it called {calls[0]['name']!r} with {one_line(calls[0]['input'], _QUOTED_CELLS)}.")
        said_before: list[Block] = [block for block in content if block["type"] != "text" or block["text"].strip()]
        results: list[Block] = [
            {"type": "tool_result", "tool_use_id": call["id"], "content": "Shipped on Monday."} for call in calls
        ]
        turn: list[Message] = [{"role": "assistant", "content": said_before}, {"role": "user", "content": results}]
        await self._call(config, [question, *turn])

    def _config(self, schema: JsonObject | None = None) -> ModelConfig:
        return tier_config(self.catalog, "probe", self.tier, [_SYSTEM], schema)

    async def _final_text(self, config: ModelConfig, messages: list[Message]) -> str:
        request, content = await self._call(config, messages)
        require_substance(text_of(content), request)
        return text_of(content)

    async def _call(self, config: ModelConfig, messages: list[Message]) -> tuple[ModelRequest, list[Block]]:
        """Make one try, as a doctor should report a fault and not wait it out."""
        request = ModelRequest(config, messages, [], min(config.max_output_tokens, _MAX_OUTPUT_TOKENS))
        meter = Meter(lambda _kind, _text: None)
        self.calls += 1
        try:
            reply = await self.provider.complete(request, meter)
        finally:
            if config.rates and meter.usage:
                self.cost_micros += config.rates.cost(meter.usage, meter.billing)
        if not reply.is_whole:
            raise InvalidAnswer(f"its reply ended with `{reply.stop_reason}`.")
        return request, reply.content


def _user(text: str) -> Message:
    return {"role": "user", "content": [{"type": "text", "text": text}]}
