"""Amends a route by what the router cannot know, and by wording that leaves no doubt."""

import re
from dataclasses import dataclass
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
from coterie.runtime.agents.sequel import bearing_on
from coterie.runtime.agents.thread import is_english
from coterie.runtime.routing.classifier import CORRECTED, NO_AGENT_FITS
from coterie.runtime.routing.mentions import BY_NAME
from coterie.storage.messages import Message, Route
from coterie.tools.builtin.organiser.requests import is_plainly_ours, understand
from coterie.tools.seam import Caller

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie

_SURE = 0.75  # The confidence that a new request needs to stay with documents or organiser.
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


@dataclass(frozen=True, slots=True)
class SecondLook:
    app: Coterie
    caller: Caller
    last: Message | None

    def at(self, route: Route) -> Route:
        """It takes a message only from a built-in agent that the user did not ask for."""
        file = self.app.agents.roster().find(_agent_of(route))
        if route.reason.startswith((BY_NAME, CORRECTED)) or not (file and file.built_in):
            return route
        if plain := self._plainly_for(route) or self._beyond_general(route):
            return plain
        route = self._back_to_general(route) or route
        return self._about_last_records(route) or self._in_documents(route) or route

    def _plainly_for(self, route: Route) -> Route | None:
        text = self.caller.text
        if is_plainly_ours(text) and (route.agent != ORGANISER or route.confidence < _SURE):
            return Route(ORGANISER, 1.0, "The wording is a request for the organiser.")
        names_it = not self.caller.files and _THE_REPOSITORY.search(text[:1000])
        if route.agent != REPO and names_it and self.app.squads.current:
            return Route(REPO, 1.0, "It is about the open repository.")
        return None

    def _beyond_general(self, route: Route) -> Route | None:
        """The general agent has no tools, and would make the answer up."""
        if _agent_of(route) != GENERAL:
            return None
        opening = self.caller.text[:200]
        if _WEATHER_NOW.fullmatch(opening):
            return Route(WEATHER, 1.0, "It asks for the weather.")
        if self._follows(ORGANISER) and _GOES_ON.search(opening):
            return Route(ORGANISER, route.confidence, "Follows on from its last reply.")
        if _PATH.search(opening) and self._has_tools_for_paths():
            return Route(TOOLS, route.confidence, "It names a path, which a tool of yours takes.")
        return None

    def _back_to_general(self, route: Route) -> Route | None:
        """These agents have no answer to a general question."""
        name, text = _agent_of(route), self.caller.text
        if name == CALCULATOR and self._asks_for_a_fact():
            return Route(GENERAL, route.confidence, "There is nothing to work out.")
        is_new = not (self._follows(name) or self.caller.files)
        doubtful = is_new and route.confidence < _SURE and is_english(text)
        if doubtful and name in (DOCUMENTS, ORGANISER, REPO) and not understand(text):
            return Route(GENERAL, 1 - route.confidence, NO_AGENT_FITS)
        return None

    def _about_last_records(self, route: Route) -> Route | None:
        name, last = _agent_of(route), self.last
        if last and last.agent != name and name in (GENERAL, DOCUMENTS):
            bearing = bearing_on(last, self.caller.text)
            if bearing == "within" or (bearing == "names" and name == GENERAL):
                return Route(last.agent, route.confidence, "It is about the last reply's records.")
        return None

    def _in_documents(self, route: Route) -> Route | None:
        name = _agent_of(route)
        is_no_sum = name == CALCULATOR and bool(_ABOUT_ONESELF.fullmatch(self.caller.text))
        if name != DOCUMENTS and self.app.documents.cover(
            self.caller, loosely=name == GENERAL or is_no_sum, in_view=self._follows(DOCUMENTS)
        ):
            return Route(DOCUMENTS, route.confidence, "Your documents cover this.")
        return None

    def _follows(self, agent: str) -> bool:
        return self.last is not None and self.last.agent == agent

    def _has_tools_for_paths(self) -> bool:
        specs = self.app.toolbox.specs()
        return any(s.origin and "path" in s.parameters.get("properties", ()) for s in specs)

    def _asks_for_a_fact(self) -> bool:
        """How many of one thing are in another, where the two are no units of measure."""
        if not _HOW_MANY_IN.fullmatch(self.caller.text):
            return False
        [converter] = self.app.toolbox.specs(["convert_units"])
        return not (converter.recognize and converter.recognize(self.caller.text))


def _agent_of(route: Route) -> str:
    return route.agent or GENERAL
