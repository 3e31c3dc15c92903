"""What a turn draws on besides its agents."""

import asyncio
import re
from typing import TYPE_CHECKING

from coterie.runtime.agents.library import (
    CALCULATOR,
    DOCUMENTS,
    GENERAL,
    ORGANISER,
    REPO,
    TOOLS,
    WEATHER,
)
from coterie.runtime.routing.mentions import BY_NAME
from coterie.storage.messages import Message, Route

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.runtime.agents.seam import Recalled
    from coterie.tools.seam import Caller

_SURE = 0.75  # The confidence that a new request needs to stay with documents or organiser.
_DISCOVERY_S = 3  # A slower server joins a later turn.
# "How many days of holiday do I get?" sounds like a sum, and gives nothing to calculate with.
_ABOUT_ONESELF = re.compile(r"(?i)\D{0,200}\b(?:I|my|we|our)\b\D{0,200}")
_THE_REPOSITORY = re.compile(r"(?i)\b(?:the|this|my|our) (?:repo|repository|codebase|squad)\b")
# While its tool is off the router leaves the weather agent out, and a model invents a forecast.
_WEATHER_NOW = re.compile(
    r"(?i)(?:(?:what|how)(?: is|['’]?s| will) the (?:weather|forecast)|(?:is|will) it(?: going to)?"
    r"(?: be)? (?:rain|snow|sunny))(?:[^.?]{0,60}\b(?:today|tonight|tomorrow|now|outside|weekend)"
    r"|(?:ing)?(?: (?:in|for) \w+)?)\W*"
)
_GOES_ON = re.compile(r"(?i)^[^?\n]*\b(?:on there|(?:to|on|off) the list)\b[^?\n]{0,20}$")
_PATH = re.compile(r"(?i)^(?:what|which|list|show|read|open|find)\b.* ~?/[\w.-]+\S*$")
_HOW_MANY_IN = re.compile(r"(?i)how many [a-z ]{1,60} in an? [a-z ]{1,40}\W*")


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
        """It takes a message only from a built-in agent that the user did not ask for."""
        from coterie.runtime.agents.sequel import bearing_on
        from coterie.runtime.agents.thread import is_english
        from coterie.runtime.routing.classifier import CORRECTED, NO_AGENT_FITS
        from coterie.tools.builtin.organiser.requests import is_plainly_ours, understand

        file = self._app.agents.roster().find(route.agent or GENERAL)
        if route.reason.startswith((BY_NAME, CORRECTED)) or not (file and file.built_in):
            return route
        if is_plainly_ours(caller.text) and (route.agent != ORGANISER or route.confidence < _SURE):
            return Route(ORGANISER, 1.0, "The wording is a request for the organiser.")
        if route.agent != REPO and self._is_about_the_repository(caller):
            return Route(REPO, 1.0, "It is about the open repository.")
        name = file.definition.name
        if name == GENERAL and _WEATHER_NOW.fullmatch(caller.text[:200]):
            return Route(WEATHER, 1.0, "It asks for the weather.")
        if (
            name == GENERAL
            and last
            and last.agent == ORGANISER
            and _GOES_ON.search(caller.text[:200])
        ):
            return Route(ORGANISER, route.confidence, "Follows on from its last reply.")
        if name == GENERAL and _PATH.search(caller.text[:200]) and self._has_tools_for_paths():
            return Route(TOOLS, route.confidence, "It names a path, which a tool of yours takes.")
        is_new = not ((last and last.agent == name) or caller.files)
        doubtful = is_new and route.confidence < _SURE and is_english(caller.text)
        # These have no answer to a general question, so doubt goes to the agent that has.
        if doubtful and name in (DOCUMENTS, ORGANISER, REPO) and not understand(caller.text):
            name, route = GENERAL, Route(GENERAL, 1 - route.confidence, NO_AGENT_FITS)
        if name == CALCULATOR and self._asks_for_a_fact(caller.text):
            name, route = GENERAL, Route(GENERAL, route.confidence, "There is nothing to work out.")
        if last and last.agent != name and name in (GENERAL, DOCUMENTS):
            bearing = bearing_on(last, caller.text)
            if bearing == "within" or (bearing == "names" and name == GENERAL):
                return Route(last.agent, route.confidence, "It is about the last reply's records.")
        loosely = name == GENERAL or (name == CALCULATOR and _ABOUT_ONESELF.fullmatch(caller.text))
        in_view = bool(last and last.agent == DOCUMENTS)
        if name != DOCUMENTS and self._app.documents.cover(
            caller, loosely=bool(loosely), in_view=in_view
        ):
            return Route(DOCUMENTS, route.confidence, "Your documents cover this.")
        return route

    def _is_about_the_repository(self, caller: Caller) -> bool:
        return bool(
            not caller.files
            and _THE_REPOSITORY.search(caller.text[:1000])
            and self._app.squads.current
        )

    def _has_tools_for_paths(self) -> bool:
        specs = self._app.toolbox.specs()
        return any(s.origin and "path" in s.parameters.get("properties", ()) for s in specs)

    def _asks_for_a_fact(self, text: str) -> bool:
        """How many of one thing are in another, where the two are no units of measure."""
        if not _HOW_MANY_IN.fullmatch(text):
            return False
        [converter] = self._app.toolbox.specs(["convert_units"])
        return not (converter.recognize and converter.recognize(text))

    async def aclose(self) -> None:
        if self._discovery and self._discovery.cancel():
            await asyncio.wait([self._discovery])
