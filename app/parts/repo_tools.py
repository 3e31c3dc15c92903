"""The repo agent's tools, which exist while a repository is open. Docstrings are prompt text."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coterie.runtime.squad.wording import is_command
from coterie.storage.messages import Data
from coterie.tools.native import NativeTools, marked
from coterie.tools.seam import Arguments, ToolError, ToolSource, ToolSpec

if TYPE_CHECKING:
    from coterie.app.parts.squads import Squads

_HANDING_OVER = re.compile(
    r"(?i)\W*(?:(?:please|can you|could you|would you),? )*"
    r"(?:(?:have|ask|tell|get|let) (?:the|a|my) "
    r"(?:squad|team) (?:to )?|start a (?:run|squad) (?:to|that|and) |(?:squad|team)[,:] )?"
)
_STATUS = re.compile(
    r"(?i)(?=.*\b(?:squad|the run)\b).*"
    r"\b(?:doing|going|status|progress|done|finish|pass|fail|far|ready)"
)
_MAP_DEADLINE_S = 120


class RepoTools(ToolSource):
    def __init__(self, squads: Squads) -> None:
        self._squads = squads
        searching = {"last_resort": True, "deadline_s": _MAP_DEADLINE_S}
        self._native = NativeTools(
            [
                marked(read_only=True, recognize=_as_question, **searching)(self.search_repository),
                marked(read_only=True, recognize=_as_status)(self.squad_status),
                marked(recognize=_as_task)(self.start_squad),
            ]
        )

    def specs(self) -> Sequence[ToolSpec]:
        if (root := self._squads.current) is None:
            return ()
        *reading, start = self._native.specs()
        about = (
            f"Start a squad on a new branch of {root.name}. It runs the tests there in a sandbox."
        )
        return [*reading, replace(start, description=about, identity=str(root))]

    def expects(self, name: str) -> bool:
        return any(spec.name == name for spec in self._native.specs())

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        return await self._native.call(name, arguments)

    def search_repository(self, question: str) -> Data:
        """Find the code that a question is about."""
        from coterie.runtime.squad.lookup import look_up

        return look_up(self._squads.repository(self._root).map(), question)

    def squad_status(self) -> Data:
        """Say how the latest run stands."""
        from coterie.runtime.squad.state import headline

        if not (runs := self._squads.repository(self._root).store.runs()):
            return Data.saying(f"No squad has worked on {self._root.name} yet.")
        run = runs[0]
        stage = f" It is at {run.steps[-1].stage}." if run.status == "running" and run.steps else ""
        asked = f" {run.question.text}" if run.question else ""
        return Data.saying(
            f"“{headline(run.task)}”: {run.standing.lower()}. {run.note}{stage}{asked}"
        )

    async def start_squad(self, task: str) -> Data:
        """Start a squad."""
        from coterie.runtime.squad.repository import Order

        squads, root = self._squads, await asyncio.to_thread(lambda: self._root)
        await squads.begin(
            root, lambda repo, means: repo.start(Order(task), means), attended=squads.attended
        )
        where = "The Repository page shows" if squads.attended else "`coterie squad status` shows"
        return Data.saying(f"The squad has started on {root.name}. {where} how it goes.")

    @property
    def _root(self) -> Path:
        if root := self._squads.current:
            return root
        raise ToolError("No repository is open. Open one on the Repository page.")


def _as_task(text: str) -> Arguments | None:
    lead_in = _HANDING_OVER.match(text)
    task = text[lead_in.end() if lead_in else 0 :].strip()
    handed = lead_in and re.search(r"(?i)squad|team|run", lead_in[0])
    return {"task": task} if task and (handed or is_command(task)) else None


def _as_status(text: str) -> Arguments | None:
    return {} if _STATUS.match(text[:300]) and not _as_task(text) else None


def _as_question(text: str) -> Arguments:
    return {"question": text}
