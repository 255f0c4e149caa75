"""The money that remote runs may still spend. They outlive this process, so it is worked out from the journal."""

from workbench.display.formatting import money
from workbench.engine.failures import Failure
from workbench.engine.ledger import MONEY, Account, Claim
from workbench.engine.scope import Scope
from workbench.records.enums import ErrorKind, Status
from workbench.records.steps import Step, is_within


def restore(scope: Scope) -> None:
    """After a resume, put what earlier remote runs were promised into the accounts before anything else takes it."""
    accounts = _accounts(scope)
    if all(account.claims is not None for account in accounts):
        return
    state = scope.run.state
    above = [scope.step]
    while (parent := above[0].parent) is not None:
        above.insert(0, state.steps[parent])
    owners = [step for step in above if step.budget_micros is not None]
    for account, owner in zip(accounts, owners, strict=True):
        if account.claims is None:
            account.claims = {}
            for step in (owner, *state.descendants(owner.path)):
                if _promised(step):
                    halted = any(is_within(step.path, path) for path in state.halted)
                    given_up = step.finished or halted or step.detail.get("remote_lost")
                    _claim(account, step, watched=not given_up)


async def allowance(scope: Scope) -> int | None:
    """Return the money that a new remote run may spend, or None if there is no budget.

    That is all that is left, so this waits until no other call's reservation makes it less.
    """
    accounts = _accounts(scope)
    while accounts:
        scope.raise_if_halted()
        account = tightest(scope)
        assert account
        left = account.limit - account.spent
        if min(other.free for other in accounts) < left:
            await scope.run.settled.wait()
        elif left > 0:
            return left
        else:
            message = f"{account.owner} ran out of its budget of {money(account.limit)} before {scope.step.name}."
            raise Failure(ErrorKind.BUDGET, message, status=Status.STOPPED, caught_at=account.caught_at)
    return None


def tightest(scope: Scope) -> Account | None:
    """Return the budget above this step that has the least money left, or the innermost of equals."""
    return min(reversed(_accounts(scope)), key=lambda account: account.limit - account.spent, default=None)


def update(scope: Scope, *, watched: bool = True) -> None:
    """Make the accounts agree with what the journal now says of this step's remote run."""
    for account in _accounts(scope):
        _claim(account, scope.step, watched=watched)
    scope.run.announce_settlement()


def _accounts(scope: Scope) -> list[Account]:
    return [account for account in scope.accounts if account.kind == MONEY]


def _claim(account: Account, step: Step, *, watched: bool) -> None:
    assert account.claims is not None, "restore comes first"
    promised = _promised(step)
    old = account.claims.pop(step.path, Claim())
    new = Claim(held=promised) if watched else Claim(written_off=promised)
    account.held += new.held - old.held
    account.spent += new.written_off - old.written_off
    if promised:
        account.claims[step.path] = new


def _promised(step: Step) -> int:
    remote = step.detail.get("remote")
    if not remote or remote["budget_micros"] is None:
        return 0
    charged = (step.cost_micros or 0) - (remote["cost_before"] or 0)
    return max(0, int(remote["budget_micros"] - charged))
