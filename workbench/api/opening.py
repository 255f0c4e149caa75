"""What `Workbench.open` gives."""

from contextlib import AbstractAsyncContextManager
from types import TracebackType
from typing import TYPE_CHECKING, Generic, TypeVar

T = TypeVar("T")


class Opening(Generic[T]):
    """An async context manager that tells whoever uses it in a plain `with` what to write."""

    def __init__(self, opening: AbstractAsyncContextManager[T]) -> None:
        self._opening = opening

    async def __aenter__(self) -> T:
        return await self._opening.__aenter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._opening.__aexit__(kind, error, traceback)

    if not TYPE_CHECKING:  # so that a type checker finds the mistake sooner still

        def __enter__(self):
            raise TypeError(
                "Workbench.open() is for `async with`. In code that is not async, write `with Workbench.open_sync()`."
            )

        def __exit__(self, *_):
            """Python looks for this before it calls `__enter__`."""
