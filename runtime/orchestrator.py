"""One turn from the user's text to the stored reply, and the work done ahead of it."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import Protocol

from coterie.runtime.agents.library import DOCUMENTS, GENERAL
from coterie.runtime.agents.seam import Agent, Recalled, Task
from coterie.runtime.conversation import Conversation, attached, without_mention
from coterie.runtime.events import Accepted, Routed
from coterie.runtime.models.seam import Model, Priority
from coterie.runtime.recorder import Recorder
from coterie.runtime.routing.mentions import split_mention
from coterie.runtime.team import Team
from coterie.runtime.turn import Turn
from coterie.storage.errors import CoterieError
from coterie.storage.history.store import ChatStore
from coterie.storage.history.tree import MessageTree
from coterie.storage.messages import Attachment, Chat, Message, Part, Route, Spoken, Text, new_id
from coterie.tools.seam import Caller

logger = logging.getLogger(__name__)

MAX_MESSAGE_CHARACTERS = 2_000_000
TYPING_PAUSE_S = 0.35
_TITLE_CHARACTERS = 60
_AGENTS_KEPT_READY = 4
_LONGEST_WORD = 50
_LAST_WORD = re.compile(r"\s*[^\W\u2e80-\U000fffff]*$")  # In a script that spaces its words.


class Surroundings(Protocol):
    """What a turn draws on besides its agents. The plain methods block."""

    async def discover(self) -> None:
        """Learn of tools that were added since the last turn."""

    def recall(self, text: str) -> Recalled: ...

    def reconsider(self, route: Route, caller: Caller, last: Message | None) -> Route:
        """Amend a route by what the router cannot know, such as what the user's files hold."""


class Orchestrator:
    """Call it on the event loop. `store`, `team` and `model` give the parts now in force."""

    def __init__(
        self,
        store: Callable[[], ChatStore],
        team: Callable[[], Team],
        model: Callable[[str | None], Model],
        surroundings: Surroundings,
    ) -> None:
        self.attended = False  # Whether the front end answers requests for approval.
        self._surroundings = surroundings
        self._store = store
        self._team = team
        self._model = model
        self._turns: list[Turn] = []
        self._next_spoken_chat = new_id()
        self._latest = Conversation()
        self._ahead: asyncio.Task[None] | None = None

    def turn(
        self,
        chat_id: str | None,
        text: str,
        *,
        agent: str | None = None,
        files: Sequence[Path] = (),
    ) -> Turn:
        """Send a message, in a new chat if `chat_id` is None. `agent` overrides the router."""
        text = _checked(text)
        parts: tuple[Part, ...] = (Text(text), *map(_attachment, files))

        async def work(turn: Turn) -> Message:
            message = Message(turn.chat_id, await self._head(chat_id), "user", parts)
            await self._accept(turn, message, starts_chat=chat_id is None)
            return await self._answer(turn, message, agent)

        return self._start(chat_id or new_id(), work)

    def propose(
        self,
        chat_id: str | None,
        text: str,
        *,
        agent: str | None = None,
        replacing: Message | None = None,
    ) -> Turn:
        """Start a spoken turn, while the user may yet go on. It follows any turn in progress.

        `replacing` is an earlier message that was only the start of this one.
        """
        parts: tuple[Part, ...] = (Text(_checked(text)), Spoken())
        # Withdrawn proposals share the id, so that deleting the chat clears their cached text too.
        own_id = chat_id or self._next_spoken_chat
        earlier = [turn.task for turn in self._turns_in(own_id)]

        async def accept(turn: Turn, message: Message) -> None:
            await turn.confirmation()
            if chat_id is None:
                self._next_spoken_chat = new_id()
            await self._accept(turn, message, starts_chat=chat_id is None)

        async def work(turn: Turn) -> Message:
            await asyncio.gather(*earlier)
            same_chat = replacing and replacing.chat_id == chat_id
            head = replacing.parent_id if replacing and same_chat else await self._head(chat_id)
            message = Message(turn.chat_id, head, "user", parts)
            turn.accepting = asyncio.create_task(accept(turn, message))
            try:
                return await self._answer(turn, message, agent)
            finally:
                await turn.accepting

        return self._start(own_id, work, spoken=True)

    def edit(self, original: Message, text: str, *, agent: str | None = None) -> Turn:
        """Send a new version of one of the user's messages. The old version is kept."""
        files = (part for part in original.parts if isinstance(part, Attachment))
        parts: tuple[Part, ...] = (Text(_checked(text)), *files)
        message = Message(original.chat_id, original.parent_id, "user", parts)

        async def work(turn: Turn) -> Message:
            await self._accept(turn, message, starts_chat=False)
            return await self._answer(turn, message, agent)

        return self._start(message.chat_id, work)

    def regenerate(self, message: Message, *, agent: str | None = None) -> Turn:
        """Answer one of the user's messages again. Earlier replies are kept."""
        return self._start(message.chat_id, lambda turn: self._answer(turn, message, agent))

    def correct(self, message: Message, agent: str) -> Turn:
        """Have another agent answer one of the user's messages, and teach the router."""

        async def work(turn: Turn) -> Message:
            team = await asyncio.to_thread(self._team)
            name = team.agent(agent).definition.name
            text = without_mention(message.text, team.agents)
            await asyncio.to_thread(team.router.teach, text, name, message.chat_id)
            return await self._answer(turn, message, name)

        return self._start(message.chat_id, work)

    def prepare(
        self, chat_id: str | None, draft: str, *, agent: str | None = None, spoken: bool = False
    ) -> None:
        """Work ahead on what is being typed or said, in place of any earlier draft.

        Call it with an empty draft when a chat comes into view or a reply ends, to bring the
        likely agents up to date. It stores nothing and runs no tool.
        """
        idle = all(turn.stopped for turn in self._turns_in(chat_id))
        if idle and len(draft) <= MAX_MESSAGE_CHARACTERS:
            self._work_ahead(lambda: self._prepare(chat_id, draft, agent, spoken))

    async def warm_up(self) -> None:
        """Load the router and the model, and have the general agent ready for speech."""
        await self._surroundings.discover()
        await self._prepare(None, "Hello", GENERAL, spoken=True)

    async def stop(self, chat_id: str | None = None) -> None:
        """Stop the work on one chat, or on all, and wait until the replies are stored."""
        self._work_ahead(None)
        turns = [turn for turn in self._turns if chat_id in (None, turn.chat_id)]
        for turn in turns:
            turn.cancel()
        await asyncio.gather(*(turn.task for turn in turns))

    def _turns_in(self, chat_id: str | None) -> list[Turn]:
        return [turn for turn in self._turns if turn.chat_id == chat_id]

    def _start(
        self, chat_id: str, work: Callable[[Turn], Awaitable[Message]], *, spoken: bool = False
    ) -> Turn:
        for other in self._turns_in(chat_id):
            if not other.confirmed:
                other.cancel()
            elif not spoken:
                raise CoterieError(
                    "This chat is still being answered; stop that reply or wait for it."
                )

        async def exclusive(turn: Turn) -> Message:
            try:
                return await work(turn)
            finally:
                self._turns.remove(turn)

        self._work_ahead(None)
        self._turns.append(turn := Turn(chat_id, exclusive, spoken=spoken))
        return turn

    async def _head(self, chat_id: str | None) -> str | None:
        return (await asyncio.to_thread(self._store().chat, chat_id)).head if chat_id else None

    async def _accept(self, turn: Turn, message: Message, *, starts_chat: bool) -> None:
        if starts_chat:
            chat = Chat(_title(message.text), head=message.id, id=turn.chat_id)
            await asyncio.to_thread(self._store().create, chat, [message])
        else:
            await asyncio.to_thread(self._store().append, message)
        turn.emit(Accepted(message))

    async def _answer(self, turn: Turn, message: Message, chosen: str | None) -> Message:
        await turn.unless_stopped(self._surroundings.discover())
        team = await asyncio.to_thread(self._team)
        conversation = await self._conversation(team, message.chat_id, message.parent_id)
        if chosen:
            route = Route(team.agent(chosen).definition.name, 1.0, "You chose this agent.")
        elif attached(message) and split_mention(message.text, [*team.agents])[0] is None:
            route = Route(team.agent(DOCUMENTS).definition.name, 1.0, "You attached a file.")
        else:
            asked = team, conversation, Caller(message.text, message.chat_id, conversation.files)
            weighed = await turn.unless_stopped(self._route(*asked, self._model(None)))
            route = weighed or await self._route(*asked)
        agent = team.agent(route.agent)
        name, model = agent.definition.name, self._model(agent.definition.model)
        text = without_mention(message.text, team.agents)
        files = (*conversation.files, *attached(message))
        ask = turn.ask if self.attended or turn.spoken else None
        caller = Caller(text, message.chat_id, files, ask, turn.accepting)
        recalled = await asyncio.to_thread(self._surroundings.recall, text)
        priority, spoken = (
            Priority.VOICE if turn.spoken else Priority.CHAT,
            Spoken() in message.parts,
        )
        task = Task(
            text, conversation.past, model, message.chat_id, priority, caller, recalled, spoken
        )
        blank = Message(
            message.chat_id,
            message.id,
            "assistant",
            agent=name,
            model=model.name,
            route=route,
            status="streaming",
        )
        recorder = Recorder(self._store(), turn, blank)
        turn.emit(Routed(name, route))
        reply = await recorder.record(agent.reply(task))
        self._latest = conversation.extended([message, reply], team.agents)
        return reply

    async def _route(
        self, team: Team, conversation: Conversation, caller: Caller, model: Model | None = None
    ) -> Route:
        route = await team.router.route(caller.text, conversation.utterances, model)
        last = conversation.past[-1].reply if conversation.past else None
        last = last if last and last.agent in team.agents else None
        return await asyncio.to_thread(self._surroundings.reconsider, route, caller, last)

    async def _conversation(
        self, team: Team, chat_id: str | None, head: str | None
    ) -> Conversation:
        if chat_id is None or head is None:
            return Conversation()
        if self._latest.head == head and self._latest.settled:
            return self._latest

        def load() -> Conversation:
            branch = MessageTree(self._store().messages(chat_id)).branch(head)
            return Conversation().extended(branch, team.agents)

        self._latest = await asyncio.to_thread(load)
        return self._latest

    def _work_ahead(self, work: Callable[[], Coroutine[None, None, None]] | None) -> None:
        if self._ahead:
            self._ahead.cancel()
        self._ahead = asyncio.create_task(_quietly(work)) if work else None

    async def _prepare(
        self, chat_id: str | None, draft: str, chosen: str | None, spoken: bool
    ) -> None:
        for turn in self._turns_in(chat_id):
            await asyncio.shield(turn.task)
        team = await asyncio.to_thread(self._team)
        conversation = await self._conversation(team, chat_id, await self._head(chat_id))

        async def evaluate(agent: Agent, text: str, priority: Priority, unfinished: bool) -> None:
            model = self._model(agent.definition.model)
            caller = Caller(text, chat_id, conversation.files)
            recalled = await asyncio.to_thread(self._surroundings.recall, text)
            task = Task(text, conversation.past, model, chat_id, priority, caller, recalled, spoken)
            await agent.prepare(task, unfinished=unfinished)

        if not draft.strip():
            await self._route(team, conversation, Caller("Hello"))  # Its first run is slow.
            # A grounded agent shows its call at once, so the others are worth more here.
            others = sorted(team.agents, key=lambda n: team.agents[n].definition.kind != "agent")
            likely = [*filter(None, [chosen]), *conversation.recent_agents, *others]
            agents = [team.agents[name] for name in dict.fromkeys(likely) if name in team.agents]
            for agent in agents[:_AGENTS_KEPT_READY]:
                # Loading another model on a guess could push out the one in use.
                if agent.definition.model == agents[0].definition.model:
                    await evaluate(agent, "", Priority.IDLE, unfinished=True)
            return
        typing = Caller(draft, chat_id, conversation.files)
        agent = team.agent(chosen or (await self._route(team, conversation, typing)).agent)
        text = without_mention(draft.strip(), team.agents)
        if spoken:
            await evaluate(agent, text, Priority.DRAFT, unfinished=True)
            return
        if not draft.endswith((".", "?", "!", "。", "？", "！")):
            # A word still being typed would tokenise differently once it is whole.
            settled = text
            if not draft[-1].isspace():
                settled = text[:-_LONGEST_WORD] + _LAST_WORD.sub("", text[-_LONGEST_WORD:])
            pause = asyncio.create_task(asyncio.sleep(TYPING_PAUSE_S))
            await asyncio.gather(evaluate(agent, settled, Priority.DRAFT, unfinished=True), pause)
        await evaluate(agent, text, Priority.DRAFT, unfinished=False)


async def _quietly(work: Callable[[], Coroutine[None, None, None]]) -> None:
    """Work done on a guess fails in silence: the turn meets the same fault and reports it."""
    try:
        await work()
    except CoterieError:
        pass
    except Exception:
        logger.exception("Working ahead failed")


def _checked(text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise CoterieError(
            f"The message has {len(text):,} characters and the limit is "
            f"{MAX_MESSAGE_CHARACTERS:,}; send a part of it."
        )
    if not text.strip():
        raise CoterieError("The message is empty.")
    return text.encode(errors="replace").decode().strip()


def _attachment(path: Path) -> Attachment:
    if not (file := path.expanduser().resolve()).is_file():
        raise CoterieError(f"{path} cannot be attached: there is no such file.")
    return Attachment(str(file))


def _title(text: str) -> str:
    words = " ".join(text[: _TITLE_CHARACTERS * 4].split())
    return words if len(words) <= _TITLE_CHARACTERS else words[: _TITLE_CHARACTERS - 1] + "…"
