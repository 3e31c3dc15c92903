"""A reply that repeats earlier text is likely to go on as that text did.

The forecast tokens share a step with the last real one, which costs less than a step each. Every
token is still sampled from its own logits, so a wrong forecast costs time and nothing else.
"""

from collections.abc import Awaitable, Callable

from coterie.runtime.models.engine.native import Logits

SHORTEST_MATCH = 4
LONGEST_FORECAST = 15
# How many tokens must match for how many to be forecast. Bolder ones lose time on two cores.
_RULES = ((32, LONGEST_FORECAST), (SHORTEST_MATCH, 3))

# Gives the logits after the tokens, and then after as many of the forecast as it chose to try.
Evaluate = Callable[[list[int], list[int]], Awaitable[list[Logits]]]


class Forecaster:
    """Follows one sequence as it grows. It forecasts while the length is in `lengths`."""

    def __init__(self, evaluate: Evaluate, lengths: range) -> None:
        self._evaluate, self._lengths = evaluate, lengths
        self._text = ""  # A character for each token, as strings are quick to search.
        self._tried: list[int] = []
        self._logits: list[Logits] = []

    async def logits_after(self, tokens: list[int]) -> Logits:
        since = tokens[len(self._text) :]
        if len(since) < len(self._logits) and since == self._tried[: len(since)]:
            return self._logits[len(since)]
        self._text += "".join(map(chr, since))
        self._tried = self._forecast() if len(tokens) in self._lengths else []
        self._logits = await self._evaluate(tokens, self._tried)
        return self._logits[0]

    def _forecast(self) -> list[int]:
        text = self._text
        for matched, count in _RULES:
            if (at := text.rfind(text[-matched:], 0, -1)) >= 0:
                following = text[at + matched : at + matched + count]
                return [*map(ord, following[: self._lengths.stop - len(text)])]
        return []
