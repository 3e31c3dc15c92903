"""Has the model read what is still being typed or said. Nothing of it leaves the machine."""

import asyncio
import re
from dataclasses import dataclass, replace

from coterie.runtime.agents.definition import AgentDefinition
from coterie.runtime.agents.seam import Agent
from coterie.runtime.conversation import Conversation, without_mention
from coterie.runtime.dispatch import Dispatcher
from coterie.runtime.models.seam import Priority
from coterie.runtime.team import Team
from coterie.storage.errors import CoterieError
from coterie.tools.outbound import gatekeeper
from coterie.tools.seam import Caller
from coterie.tools.toolbox import CONNECTED

TYPING_PAUSE_S = 0.35
_AGENTS_KEPT_READY = 4
_AGENTS_PRIMED = 12
_LONGEST_WORD = 50
_LAST_WORD = re.compile(r"\s*[^\W\u2e80-\U000fffff]*$")  # In a script that spaces its words.


@dataclass(frozen=True, slots=True)
class Drafting:
    dispatcher: Dispatcher
    team: Team
    conversation: Conversation
    chat_id: str | None
    spoken: bool
    primed: set[AgentDefinition]  # Whose instructions and tools the engine has read and saved.

    async def work_on(self, draft: str, chosen: str | None) -> None:
        with gatekeeper.set(_refuse):
            await (self._read(draft, chosen) if draft.strip() else self._ready_the_likely(chosen))

    async def _ready_the_likely(self, chosen: str | None) -> None:
        known = self.team.agents
        await self.dispatcher.route(self.team, self.conversation, Caller("Hello"))  # Slow once.
        recent = [name for name in self.conversation.recent_agents if name in known]
        # Those that only talk read the most of what they missed, and have nothing to show first.
        others = sorted([*recent, *known], key=lambda name: bool(known[name].definition.tools))
        likely = [*filter(None, [chosen]), *recent[:1], *others]
        agents = [known[name] for name in dict.fromkeys(likely) if name in known]
        # Loading another model on a guess could push out the one in use.
        agents = [a for a in agents if a.definition.model == agents[0].definition.model]
        for agent in agents[:_AGENTS_KEPT_READY]:
            await self._evaluate(agent, "", Priority.IDLE)
        blank = replace(self, conversation=Conversation(), chat_id=None)
        for agent in agents[_AGENTS_KEPT_READY:_AGENTS_PRIMED]:
            if agent.definition not in self.primed and CONNECTED not in agent.definition.tools:
                await blank._evaluate(agent, "", Priority.IDLE)
                self.primed.add(agent.definition)

    async def _read(self, draft: str, chosen: str | None) -> None:
        typing = Caller(draft, self.chat_id, self.conversation.files)
        name = chosen or (await self.dispatcher.route(self.team, self.conversation, typing)).agent
        agent, text = self.team.agent(name), without_mention(draft.strip(), self.team.agents)
        if self.spoken:
            await self._evaluate(agent, text)
            return
        if not draft.endswith((".", "?", "!", "。", "？", "！")):
            # A word still being typed would tokenise differently once it is whole.
            settled = text
            if not draft[-1].isspace():
                settled = text[:-_LONGEST_WORD] + _LAST_WORD.sub("", text[-_LONGEST_WORD:])
            pause = asyncio.create_task(asyncio.sleep(TYPING_PAUSE_S))
            await asyncio.gather(self._evaluate(agent, settled), pause)
        await self._evaluate(agent, text, unfinished=False)

    async def _evaluate(
        self, agent: Agent, text: str, priority: Priority = Priority.DRAFT, unfinished: bool = True
    ) -> None:
        caller, past = Caller(text, self.chat_id, self.conversation.files), self.conversation.past
        task = await self.dispatcher.task(agent, caller, past, priority, spoken=self.spoken)
        if not task.model.destination:
            await agent.prepare(task, unfinished=unfinished)


async def _refuse(destination: str) -> None:
    raise CoterieError(f"A draft is not sent to {destination}.")
