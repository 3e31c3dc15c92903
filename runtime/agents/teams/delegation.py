"""A supervisor's members, as the one tool through which its lead asks them.

One call names any number of members, so they work at once even under a model that cannot make
parallel calls.
"""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from coterie.runtime.agents.seam import Task
from coterie.runtime.agents.teams.context import task_for
from coterie.runtime.agents.teams.crew import Crew, Member
from coterie.runtime.agents.teams.planner import Plan
from coterie.runtime.agents.teams.requests import builds_on_earlier, requests_in
from coterie.runtime.agents.teams.works import is_sound, report, trouble
from coterie.storage.messages import MemberWork
from coterie.tools.seam import Choices, ToolError, ToolSource, ToolSpec

ASK_TEAM = "ask_team"

_DEADLINE_S = 24 * 3600.0  # A member may be waiting for the user's approval.
_REPORT_CHARACTERS = 3400  # With the names, within the toolbox's cap on a result.


class Delegation(ToolSource):
    """Lasts one turn. With `own_words`, the first requests can only quote the user."""

    def __init__(
        self, members: Sequence[Member], task: Task, crew: Crew, *, own_words: bool
    ) -> None:
        self._members = {member.name: member for member in members}
        self._task = task
        self._crew = crew
        properties = {
            member.name: {"type": "string", "description": member.agent.definition.description}
            for member in members
        }
        self._spec = ToolSpec(
            ASK_TEAM,
            "Give each member that is needed its request. They work at the same time.",
            {"type": "object", "properties": properties, "additionalProperties": False},
            read_only=True,  # What a member's own tools change is approved call by call.
            deadline_s=_DEADLINE_S,
            narrow=self._quotations if own_words else None,
        )

    def specs(self) -> Sequence[ToolSpec]:
        return (self._spec,)

    async def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        requests = {member: text.strip() for member, text in arguments.items() if text.strip()}
        works = await self.ask(requests or dict.fromkeys(self._members, self._task.text))
        troubles = [trouble(work) for work in works if not is_sound(work)]
        if len(troubles) == len(works):
            raise ToolError(" ".join(troubles))
        return "\n\n".join([report([*filter(is_sound, works)], _REPORT_CHARACTERS), *troubles])

    async def ask(self, plan: Plan) -> list[MemberWork]:
        """All at once, but "then put that in a poem" waits for what comes before it."""

        def place(request: str) -> int:
            """A member's several requests are lines, which the message does not hold as one."""
            return self._task.text.find(request.partition("\n")[0])

        started: list[asyncio.Task[MemberWork]] = []
        async with asyncio.TaskGroup() as group:
            for member, request in sorted(plan.items(), key=lambda item: place(item[1])):
                waits = place(request) > 0 and builds_on_earlier(request)
                needed = [*started] if waits else []
                started.append(group.create_task(self._ask_one(member, request, needed)))
        return [work.result() for work in started]

    async def _ask_one(
        self, member: str, request: str, needed: Sequence[asyncio.Task[MemberWork]]
    ) -> MemberWork:
        before = [await work for work in needed]
        if failed := [work.agent for work in before if not is_sound(work)]:
            return self._crew.skip(member, request, f"It needed the reply of {failed[0]}.")
        task = task_for(member, request, self._task, before)
        return await self._crew.ask(self._members[member], task)

    def _quotations(self, message: str) -> Choices:
        return dict.fromkeys(self._members, tuple(dict.fromkeys([*requests_in(message), message])))
