"""How long a model's steps take now. That changes with depth, heat and other programs."""

from dataclasses import dataclass

GROUP = 4  # On a CPU, a step's tokens are cheap only in whole groups of this size.
_SHORTEST_READING = 8
_KEPT_OF_GROUP = 3  # On average, when all but its first token are forecast.
_FADING = 0.998  # So that forecasts are tried again, as only they measure their cost.


@dataclass(slots=True)
class Pace:
    reading_s: float = 0.02  # For each token of a prompt.
    writing_s: float = 0.05  # For a token on its own.
    group_cost: float = 2.0  # In tokens on their own.

    @property
    def short_forecasts_pay(self) -> bool:
        return self.group_cost < _KEPT_OF_GROUP

    def note(self, tokens: int, seconds: float) -> None:
        if tokens == 1:
            self.writing_s = (self.writing_s + seconds) / 2
            self.group_cost *= _FADING
        elif tokens == GROUP:
            # More than a step for each token is a pause in the machine, and not the group's cost.
            self.group_cost = (self.group_cost + min(seconds / self.writing_s, GROUP)) / 2
        elif tokens >= _SHORTEST_READING:
            self.reading_s = (self.reading_s + seconds / tokens) / 2
