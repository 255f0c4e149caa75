"""Gives an `on_event` function the stream of a run that another process is running."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from workbench.records.news import Lagged, News, StreamedText
from workbench.records.state import RunState
from workbench.records.views import Listener, event_view
from workbench.store.listeners import Listeners


async def relay(source: AsyncGenerator[list[News], None], state: RunState, listener: Listener) -> None:
    """Pass on all the news, and wait until the listener has dealt with it. `state` is the run before that news."""
    listeners = Listeners()
    listeners.add(listener)
    async with aclosing(source):
        async for batch in source:
            for news in batch:
                if isinstance(news, StreamedText):
                    listeners.tell(news.view(state.run_id))
                elif not isinstance(news, Lagged):
                    state.apply(news)
                    listeners.tell(event_view(state, news))
    await listeners.caught_up()
