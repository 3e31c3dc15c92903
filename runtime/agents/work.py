"""What an agent has called so far in one turn, and whether that is enough."""

import json
from collections import Counter
from collections.abc import Sequence

from coterie.runtime.agents.calling import Plan
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Part, Text, ToolCall, ToolResult

MAX_PARALLEL_CALLS = 16
_CLEARLY_CLOSER = 0.05


class EmptyReplyError(CoterieError):
    pass


class Work:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.parts: list[Part] = []
        self.results: list[ToolResult] = []
        self.text = ""  # What the user was shown of the model's latest reply.
        self.rounds = 0
        self._latest: Sequence[ToolResult] = ()
        self._made: Counter[str] = Counter(map(_signature, plan.recognized))

    def add(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        self.parts += [Text(self.text), *calls, *results]
        self.results += results
        self.text, self._latest = "", results
        self.rounds += 1

    def new_among(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Less those that would go round in a circle. The rest count as made."""
        state, most = (self.plan.state(), 2) if self.plan.state else ("", 1)
        signed = {state + _signature(call): call for call in calls}
        fresh = [key for key in signed if self._made[key] < most][:MAX_PARALLEL_CALLS]
        self._made.update(fresh)
        return [signed[key] for key in fresh]

    @property
    def succeeded(self) -> bool:
        return any(map(_succeeded, self.results))

    @property
    def is_built_in_answer(self) -> bool:
        """Code called only built-in tools that answer in a line, and nothing is left."""
        by_code = bool(self.plan.recognized) and self.rounds == 1
        return by_code and self.is_plain and not self.unfinished

    @property
    def is_plain(self) -> bool:
        """All results are from built-in tools that answer in a line."""
        plain = {
            t.name for t in self.plan.offer.tools if not (t.origin or t.curator or t.last_resort)
        }
        return all(result.name in plain for result in self.results)

    @property
    def refused(self) -> bool:
        """After a refusal the model gets no chance to seek another way to the same end."""
        return any(result.refused for result in self.results)

    @property
    def unfinished(self) -> bool:
        """Whether a call could be put right, or the tool that the message is about is uncalled."""
        called = {result.name for result in self.results}
        left = [tool for tool in self.plan.permitted if tool.name not in called]
        offer = self.plan.offer
        if self.plan.recognized:
            return any(tool.name in offer.wanted and not tool.recognize for tool in left)
        if self.plan.trained or any(result.is_error for result in self._latest):
            return True
        best = max(offer.similarity.get(name, 0) for name in called) + _CLEARLY_CLOSER
        return any(t.name in offer.wanted or offer.similarity[t.name] > best for t in left)

    def plain_account(self) -> str:
        """The reply when the model gave none that can be shown."""
        if not self.results:
            raise EmptyReplyError(
                "The model gave an empty reply; try again, or reword the message."
            )
        if found := [result.text for result in self.results if _succeeded(result)]:
            return "\n\n".join(dict.fromkeys(found))
        last = self.results[-1]
        if last.refused:
            return last.text
        if last.is_error:
            return f"I couldn't do that. `{last.name}` failed: {last.text}"
        return f"`{last.name}` ran and returned nothing."


def _signature(call: ToolCall) -> str:
    return json.dumps([call.name, call.arguments], sort_keys=True)


def _succeeded(result: ToolResult) -> bool:
    return not result.is_error and bool(result.text.strip())
