"""What a turn draws on besides its agents."""

import asyncio
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.runtime.agents.seam import Recalled
    from coterie.storage.messages import Message, Route
    from coterie.tools.seam import Caller

_DISCOVERY_S = 3  # A slower server joins a later turn.


class Surroundings:
    def __init__(self, app: Coterie) -> None:
        self._app = app
        self._discovery: asyncio.Task[None] | None = None

    async def discover(self) -> None:
        if self._discovery is None or self._discovery.done():
            toolbox = await asyncio.to_thread(lambda: self._app.toolbox)
            self._discovery = asyncio.create_task(toolbox.discover())
            await asyncio.wait([self._discovery], timeout=_DISCOVERY_S)

    def recall(self, text: str) -> Recalled:
        return self._app.organiser.recall(text)

    def reconsider(self, route: Route, caller: Caller, last: Message | None) -> Route:
        from coterie.app.parts.second_look import SecondLook

        return SecondLook(self._app, caller, last).at(route)

    async def aclose(self) -> None:
        if self._discovery and self._discovery.cancel():
            await asyncio.wait([self._discovery])
