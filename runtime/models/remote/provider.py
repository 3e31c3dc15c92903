"""The seam behind which each vendor's API sits. What they have in common is in `RemoteModel`."""

import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, ClassVar

from coterie.runtime.models.remote.faults import RemoteError
from coterie.runtime.models.remote.settings import RemoteSettings
from coterie.runtime.models.seam import ModelEvent, Request
from coterie.storage.messages import ToolCall
from coterie.tools.secrets import Secrets


@dataclass(frozen=True, slots=True)
class Traits:
    context_length: int = 32_768
    native_tools: bool = True
    continues: bool = False  # It goes on from a last message that is the assistant's.
    one_at_a_time: bool = False
    provisional: bool = False  # The server is still starting, and will be asked again.


@dataclass(frozen=True, slots=True)
class CallFragment:
    """Part of a call's arguments. It only counts towards the reply's size and pace."""

    text: str


ProviderEvent = ModelEvent | CallFragment


class Provider:
    """It is made in a thread, and then used on the event loop."""

    # Parameters that some models refuse. One that a refusal names joins `left_out`.
    optional: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: RemoteSettings) -> None:
        self.settings, self.destination = settings, settings.destination
        self.left_out: set[str] = set()
        self.secrets = Secrets()

    def stream(self, request: Request) -> AsyncGenerator[ProviderEvent]:
        """Text, Thinking, any CallFragments and whole ToolCalls, then Finished."""
        raise NotImplementedError

    async def traits(self) -> Traits:
        return Traits()

    def named_in(self, refusal: str) -> set[str]:
        return {name for name in self.optional if name in refusal}

    def history_fits(self, request: Request) -> bool:
        """Whether the API takes earlier tool calls in this request. If not, they become text."""
        return bool(request.tools)

    async def aclose(self) -> None:
        return

    def key(self, name: str) -> str:
        """From the environment or the keyring. Blocks."""
        self.secrets.add(key := self.secrets.fill(f"${{{name}}}").strip())
        if not (key.isascii() and key.isprintable()):
            raise RemoteError(f"{name} holds characters that no key has. Copy it again.")
        return key

    def kept(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in parameters.items() if v is not None and k not in self.left_out}

    def written_call(self, call_id: str, name: str, arguments: str) -> ToolCall:
        try:
            values = {**json.loads(arguments.strip() or "{}")}
            # NaN and half surrogate pairs get through the decoder, but could not be sent back.
            json.dumps(values, ensure_ascii=False, allow_nan=False).encode()
            return ToolCall(name, values, call_id)
        except ValueError, TypeError, RecursionError:
            raise RemoteError(
                f"{self.destination} wrote a call to {name} that is not a JSON object. Try again."
            ) from None


def reason_in(body: object) -> str:
    """The message in an error's body, wherever a server puts it."""
    while isinstance(body, dict):
        inner = next((body[key] for key in ("error", "message", "detail") if body.get(key)), None)
        body = inner or json.dumps(body)
    return str(body or "")
