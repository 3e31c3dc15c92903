"""The seam behind which every tool sits."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

from coterie.storage.errors import CoterieError
from coterie.storage.messages import Data, ToolCall

Arguments = dict[str, Any]
Choices = Mapping[str, Sequence[str]]  # By parameter.
Curator = Callable[[Any], Data]  # Shapes a result for the presenter and the window.
Decision = Literal["once", "always", "no", "never"]
_InProcess = Field(exclude=True)  # Left out of what is sent to the engine.


class ToolError(CoterieError):
    """A call that could not be carried out. The model reads the text, and may try again."""


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]  # A JSON Schema for an object.
    read_only: bool = False
    # The file or server that defines it, for people to read. Empty for a built-in tool.
    origin: str = ""
    # Changes when the name comes to run something else, which ends a standing "always".
    identity: str = ""
    deadline_s: Annotated[float | None, _InProcess] = None  # None is the toolbox's own.
    # Given the user's message, the values that parameters may take; None rules the tool out.
    narrow: Annotated[Callable[[str], Choices | None] | None, _InProcess] = None
    # The arguments, if code can tell that a message asks for this tool. No model is asked then.
    recognize: Annotated[Callable[[str], Arguments | None] | None, _InProcess] = None
    # Given a short message, and the arguments and result of the call just before it (or none, and
    # the reply): the request in full, for `recognize` to read.
    complete: Annotated[Callable[[str, Arguments, str], str | None] | None, _InProcess] = None
    last_resort: bool = False  # Its `recognize` takes nearly any message that no other does.
    # It only adds to the user's own records, so their words, once recognized, are its approval.
    additive: bool = False
    curator: Annotated[Curator | None, _InProcess] = None


@dataclass(frozen=True, slots=True)
class Output:
    """A result whose text for a model is not simply its value as JSON."""

    text: str
    value: Any


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    call: ToolCall
    description: str
    origin: str
    type: Literal["approval"] = "approval"


@dataclass(frozen=True, slots=True)
class Caller:
    """The person on whose behalf tools run. Nothing in it comes from a model or a tool."""

    text: str = ""  # The message as they sent it.
    chat_id: str | None = None
    files: tuple[Path, ...] = ()  # Attached to the chat so far, oldest first.
    ask: Callable[[ApprovalRequest], Awaitable[Decision]] | None = None  # None: nobody is there.
    # A reply to speech starts before the user has surely finished. Tools wait for this.
    confirmation: asyncio.Future[None] | None = None
    asking: asyncio.Lock = field(default_factory=asyncio.Lock, compare=False)


# Set while a tool runs, and while its `narrow` or `recognize` does.
current_caller: ContextVar[Caller] = ContextVar("current_caller")


@contextmanager
def acting_for(caller: Caller) -> Iterator[None]:
    token = current_caller.set(caller)
    try:
        yield
    finally:
        current_caller.reset(token)


@dataclass(frozen=True, slots=True)
class Problem:
    origin: str  # The file or server at fault.
    message: str  # One line: the cause and the way out.
    detail: str = ""  # Its own words, such as the end of a server's error stream.


class ToolSource(Protocol):
    """Subclass it to inherit the methods that most sources have no use for."""

    def specs(self) -> Sequence[ToolSpec]:
        """The tools as known now. Called often and from any thread, so it waits on no server."""

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """Text, a value that JSON can carry, `Data` or an `Output`."""

    def problems(self) -> Sequence[Problem]:
        return ()

    def expects(self, name: str) -> bool:
        """Whether a tool or pattern of this name may exist though `specs` lacks it now."""
        return False

    async def discover(self, *, afresh: bool = False) -> None:
        """Learn the tools of servers that were never tried, or with `afresh` of all."""
        return

    async def aclose(self) -> None:
        return
