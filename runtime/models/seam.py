"""The seam behind which every language model sits."""

import json
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

from pydantic import Field

from coterie.storage.errors import CoterieError
from coterie.storage.messages import Text, Thinking, ToolCall, Usage
from coterie.tools.seam import ToolSpec

if TYPE_CHECKING:
    from coterie.runtime.models.engine.protocol import Loaded

ToolChoice = Literal["auto", "required", "none"]


class ContextOverflowError(CoterieError):
    """The prompt leaves no room for a reply."""


class OffSchemaError(CoterieError):
    """A remote model could not be held to the request's schema."""


class Priority(IntEnum):
    """Who gets the cores first. Lower values win."""

    VOICE = 0
    CHAT = 1
    DRAFT = 2
    SQUAD = 3
    IDLE = 4


# Work that may never be needed, and so never pushes a model out of memory.
GUESSES = (Priority.DRAFT, Priority.IDLE)


@dataclass(frozen=True, slots=True)
class Sampling:
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.4
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.95
    top_k: Annotated[int, Field(ge=0)] = 40  # 0 keeps every token.
    min_p: Annotated[float, Field(ge=0, le=1)] = 0.05
    repeat_penalty: Annotated[float, Field(ge=1, le=2)] = 1.0
    max_tokens: Annotated[int, Field(ge=1)] = 2048
    seed: Annotated[int, Field(ge=0, lt=2**32 - 1)] | None = None
    thinking: bool = False


@dataclass(frozen=True, slots=True)
class PromptMessage:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()  # What an assistant message asked for.
    answers: ToolCall | None = None  # The call whose result a tool message holds.


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[PromptMessage, ...]
    tools: tuple[ToolSpec, ...] = ()
    # "none" still describes the tools, so that the evaluated prompt stays valid.
    tool_choice: ToolChoice = "auto"
    callable: tuple[ToolSpec, ...] | None = None  # Fewer or stricter tools, for the grammar alone.
    schema: dict[str, Any] | None = None  # A JSON Schema that the reply must follow.
    opening: str = ""  # The start of a reply in free text. The stream holds only what follows.
    sampling: Sampling = field(default_factory=Sampling)
    priority: Priority = Priority.CHAT
    chat_id: str | None = None  # Whose text this is, so that deleting the chat clears its cache.
    examples: int = 0  # This many messages after the system's are the same in every request.
    trimmed: bool = False  # Old turns were dropped, so what followed them may be reused.
    one_of_many: bool = False  # Replies to this prompt are written side by side; none is continued.

    def instructed(self, text: str) -> Request:
        """With more for the model to bear in mind, after its other instructions."""
        at = next(
            (n for n, m in enumerate(self.messages) if m.role != "system"), len(self.messages)
        )
        added = PromptMessage("system", text)
        return replace(self, messages=(*self.messages[:at], added, *self.messages[at:]), examples=0)

    def following(self, schema: dict[str, Any]) -> Request:
        """A grammar only forbids, so the model is also told what is wanted."""
        shape = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
        return replace(
            self.instructed(f"Reply in JSON that follows this schema: {shape}"), schema=schema
        )


@dataclass(frozen=True, slots=True)
class Working:
    """What the wait before the first token is for."""

    activity: str
    fraction: float | None = None
    type: Literal["working"] = "working"


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the user should know, though the turn goes on."""

    message: str
    type: Literal["notice"] = "notice"


@dataclass(frozen=True, slots=True)
class Finished:
    reason: Literal["stop", "length"]
    usage: Usage
    type: Literal["finished"] = "finished"


# Text and Thinking arrive as fragments; a ToolCall arrives whole; Finished comes last.
ModelEvent = Text | Thinking | ToolCall | Working | Notice | Finished


@dataclass(frozen=True, slots=True)
class TokenCounts:
    counts: tuple[int, ...]
    context_length: int
    trained_on_tools: bool = True  # Its own chat template has a place for them.


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Changes when the weights do; keys whatever was learned about this model."""

    @property
    def destination(self) -> str:
        """The host or service that gets its prompts. Empty for the local engine."""

    @property
    def provider_name(self) -> str: ...

    async def load(self) -> Loaded | None:
        """Get ready to answer, and say how the engine holds it, if it does."""

    def stream(self, request: Request) -> AsyncGenerator[ModelEvent]:
        """Generate a reply. Closing the generator stops the work."""

    async def prepare(self, request: Request, *, unfinished: bool = False) -> None:
        """Evaluate a prompt ahead of need; `unfinished` says that its last message will grow."""

    async def score(self, request: Request, labels: Sequence[str]) -> list[float]:
        """The log-probability of the reply starting with each label."""

    async def count_tokens(self, texts: Sequence[str], priority: Priority) -> TokenCounts: ...
