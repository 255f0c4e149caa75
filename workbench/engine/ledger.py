"""Caps on money and tokens. A call reserves its worst case at every level before it is made. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Final, Literal, NamedTuple, TypeAlias

from workbench.records.enums import ErrorKind
from workbench.records.model_config import Rates

CapKind: TypeAlias = Literal[ErrorKind.BUDGET, ErrorKind.TOKENS]
"""What a cap counts. It is also the kind of the error with which the cap stops a step."""
MONEY: Final[CapKind] = ErrorKind.BUDGET
TOKENS: Final[CapKind] = ErrorKind.TOKENS

# The smallest output limit worth a call. A token cap is often itself only a few thousand, so its floor is lower.
_LEAST_OUTPUT_TOKENS = {MONEY: 1_000, TOKENS: 50}


class Claim(NamedTuple):
    """The part of an account that one remote run has been promised."""

    held: int = 0
    written_off: int = 0
    """No step is watching the remote run any more, so nobody should wait for this to be settled."""


@dataclass(eq=False)
class Account:
    """One cap of one step, in micros or in tokens."""

    kind: CapKind
    owner: str
    """The name of the agent that has the cap."""
    caught_at: str
    """The path of the error boundary at which reaching the cap is caught."""
    limit: int
    spent: int
    held: int = 0
    """What calls in flight have reserved."""
    claims: "dict[str, Claim] | None" = None
    """What remote runs may still spend, by step. None until it has been worked out from the journal."""

    @property
    def free(self) -> int:
        """What is neither spent nor reserved."""
        return self.limit - self.spent - self.held


class Need(NamedTuple):
    """The most that one model call can use."""

    input_tokens: int
    output_tokens: int
    rates: Rates | None
    regional: bool = False
    """The call may be billed at regional rates."""

    def amount(self, kind: CapKind) -> int:
        """Return the worst case in micros or in tokens."""
        per_input, per_output = self._units(kind)
        return math.ceil(self.input_tokens * per_input + self.output_tokens * per_output)

    def lowered_to_fit(self, account: Account) -> int:
        """Return the highest output limit that fits in the account. It is negative if even the input does not fit."""
        per_input, per_output = self._units(account.kind)
        room = account.free - self.input_tokens * per_input
        return math.floor(room / per_output) if per_output else -1

    def _units(self, kind: CapKind) -> tuple[Fraction, Fraction]:
        if kind == TOKENS:
            return Fraction(1), Fraction(1)
        assert self.rates, "a budget over an unpriced model is refused before the run starts"
        return self.rates.dearest(self.input_tokens, regional=self.regional)


class Grant(NamedTuple):
    """The call may be made, and this much is reserved for it."""

    need: Need
    lowered_by: Account | None
    """The account for whose sake the output limit was lowered, if it was."""


class Wait:
    """Other calls hold what this one needs. Ask again when one has settled."""


class OverCap(NamedTuple):
    """The account cannot pay for even the smallest call, which would take `needed`."""

    account: Account
    needed: int


def fits(accounts: Sequence[Account], need: Need) -> bool:
    """Tell whether every account has room for the whole need."""
    return all(need.amount(account.kind) <= account.free for account in accounts)


def reserve(accounts: Sequence[Account], need: Need) -> Grant | Wait | OverCap:
    """Hold a call's worst case in every account, lowering its output limit if that makes it fit.

    `accounts` are in order from the root down. If several are too small, the refusal names the deepest.
    """
    short = [account for account in reversed(accounts) if need.amount(account.kind) > account.free]
    if any(account.held for account in short):
        return Wait()
    for account in short:
        least = need._replace(output_tokens=min(need.output_tokens, _LEAST_OUTPUT_TOKENS[account.kind]))
        if least.amount(account.kind) > account.free:
            return OverCap(account, least.amount(account.kind))
    tightest = min(short, key=need.lowered_to_fit, default=None)
    if tightest:
        need = need._replace(output_tokens=need.lowered_to_fit(tightest))
    for account in accounts:
        account.held += need.amount(account.kind)
    return Grant(need, tightest)


def settle(accounts: Sequence[Account], grant: Grant, micros: int, tokens: int) -> None:
    """Release a reservation, and charge what the call really used."""
    for account in accounts:
        account.held -= grant.need.amount(account.kind)
        account.spent += micros if account.kind == MONEY else tokens
