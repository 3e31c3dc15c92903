"""One turn from the user's text to the stored reply, and the work done ahead of it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import replace
from pathlib import Path

from coterie.runtime.agents.definition import AgentDefinition
from coterie.runtime.agents.discretion import discreet
from coterie.runtime.agents.library import GENERAL
from coterie.runtime.agents.seam import Exchange, Steering
from coterie.runtime.agents.shaping import shaped_reply
from coterie.runtime.conversation import Conversation, attached, without_mention
from coterie.runtime.dispatch import CHOSEN, Dispatcher, Surroundings
from coterie.runtime.drafts import Drafting
from coterie.runtime.events import Accepted, Routed
from coterie.runtime.models.seam import Model, Priority
from coterie.runtime.recorder import Recorder
from coterie.runtime.routing.mentions import BY_NAME
from coterie.runtime.team import Team
from coterie.runtime.tracing.genai import agent_span, describe_turn
from coterie.runtime.tracing.spans import Tracer
from coterie.runtime.turn import Turn
from coterie.storage.errors import CoterieError
from coterie.storage.history.store import ChatStore
from coterie.storage.history.tree import MessageTree
from coterie.storage.messages import Attachment, Chat, Message, Part, Spoken, Text, new_id
from coterie.tools.seam import Caller

logger = logging.getLogger(__name__)

MAX_MESSAGE_CHARACTERS = 2_000_000
UNSTORED = "unstored"  # Stands for the chat in the traces of turns that have none.
_TITLE_CHARACTERS = 60


class Orchestrator:
    """Call it on the event loop. `store`, `team` and `model` give the parts now in force."""

    def __init__(
        self,
        store: Callable[[], ChatStore],
        team: Callable[[], Team],
        model: Callable[[str | None], Model],
        surroundings: Surroundings,
        tracer: Tracer,
    ) -> None:
        self.attended = False  # Whether the front end answers requests for approval.
        self._surroundings = surroundings
        self._store = store
        self._team = team
        self._dispatcher = Dispatcher(model, surroundings)
        self._tracer = tracer
        self._turns: list[Turn] = []
        self._next_spoken_chat = new_id()
        self._latest = Conversation()
        self._primed: set[AgentDefinition] = set()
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

    def consult(
        self,
        text: str,
        *,
        past: Sequence[Exchange] = (),
        agent: str | None = None,
        steering: Steering | None = None,
    ) -> Turn:
        """A turn for a program that keeps its own history. Nothing of it is stored."""
        known = (e.reply.chat_id for e in reversed(past) if e.reply and e.reply.chat_id)
        message = Message(next(known, new_id()), None, "user", (Text(_checked(text)),))
        outside = Conversation(tuple(past)), steering or Steering()
        # Its own key, as two callers may go on from the same history at once.
        return self._start(
            new_id(), lambda turn: self._answer(turn, message, agent, outside), stored=False
        )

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
        self,
        chat_id: str,
        work: Callable[[Turn], Awaitable[Message]],
        *,
        spoken: bool = False,
        stored: bool = True,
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
        span = self._tracer("turn", "turn", chat_id if stored else UNSTORED)
        self._turns.append(turn := Turn(chat_id, exclusive, spoken=spoken, span=span))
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

    async def _answer(
        self,
        turn: Turn,
        message: Message,
        chosen: str | None,
        outside: tuple[Conversation, Steering] | None = None,
    ) -> Message:
        """`outside` is what a program brings in place of a stored chat."""
        await turn.unless_stopped(self._surroundings.discover())
        team = await asyncio.to_thread(self._team)
        conversation, steering = outside or (
            await self._conversation(team, message.chat_id, message.parent_id),
            Steering(),
        )
        route = await self._dispatcher.choose(turn, team, conversation, message, chosen)
        agent = team.agent(route.agent)
        definition, text = agent.definition, without_mention(message.text, team.agents)
        ask = turn.ask if self.attended or turn.spoken else None
        files = (*conversation.files, *attached(message))
        task = await self._dispatcher.task(
            agent,
            Caller(text, message.chat_id, files, ask, turn.accepting),
            conversation.claimed_by(definition.name) if outside else conversation.past,
            Priority.VOICE if turn.spoken else Priority.CHAT,
            spoken=Spoken() in message.parts,
        )
        task = replace(task, steering=steering, chat_id=None if outside else task.chat_id)
        task = discreet(task, definition, invited=route.reason in (CHOSEN, BY_NAME))
        blank = Message(
            message.chat_id,
            message.id,
            "assistant",
            agent=definition.name,
            model=task.model.name if definition.is_core or definition.model else None,
            route=route,
            status="streaming",
        )
        recorder = Recorder(None if outside else self._store(), turn, blank)
        turn.emit(Routed(definition.name, route))
        try:
            events = agent_span(definition.name).around(shaped_reply(agent, task))
            reply = await recorder.record(events)
        finally:
            describe_turn(turn.span, message, turn.reply or blank)
        if not outside:
            self._latest = conversation.extended([message, reply], team.agents)
        return reply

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
        drafting = Drafting(self._dispatcher, team, conversation, chat_id, spoken, self._primed)
        await drafting.work_on(draft, chosen)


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
