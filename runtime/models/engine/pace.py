"""How long a model's steps take now. That changes with depth, heat and other programs."""

from dataclasses import dataclass

_SHORTEST_BATCH = 8
_FORECAST_BREAK_EVEN = 0.6  # Three in four forecast tokens are kept, and a short batch is dear.


@dataclass(slots=True)
class Pace:
    reading_s: float = 0.02  # For each token of a batch.
    writing_s: float = 0.05  # For a token on its own.

    @property
    def forecasts_pay(self) -> bool:
        return self.reading_s < _FORECAST_BREAK_EVEN * self.writing_s

    def note(self, tokens: int, seconds: float) -> None:
        if tokens == 1:
            self.writing_s = (self.writing_s + seconds) / 2
        elif tokens >= _SHORTEST_BATCH:
            self.reading_s = (self.reading_s + seconds / tokens) / 2
