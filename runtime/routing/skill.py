"""How well a model routes the agents' own examples, and the say that this earns it."""

import json
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from coterie.runtime.routing.classifier import Verdict
from coterie.storage.files import write_atomically

_log = logging.getLogger(__name__)

_MIN_TRIALS = 8  # The hardest examples come first, and a strong model may miss a few.
_MAX_TRIALS = 40
_Z = 1.645  # One-sided 95% bounds.
_WORTH_THE_WAIT = 0.7
_PLAINLY_WEAK = 0.8  # With its upper bound below this, a model will not prove worth the wait.
_PLAINLY_STRONG = 0.9
_KEPT_RECORDS = 32


@dataclass(slots=True)
class Skill:
    outcomes: dict[str, bool] = field(default_factory=dict)  # By a digest of each example tried.

    @property
    def trust(self) -> float | None:
        """The accuracy that the model has proved, or None if that is too low to consult it."""
        low, _ = self._bounds()
        return low if low >= _WORTH_THE_WAIT else None

    @property
    def is_clear(self) -> bool:
        low, high = self._bounds()
        plain = high < _PLAINLY_WEAK or low >= _PLAINLY_STRONG
        return len(self.outcomes) >= (_MIN_TRIALS if plain else _MAX_TRIALS)

    def _bounds(self) -> tuple[float, float]:
        """Wilson's interval for the accuracy."""
        tried, right = len(self.outcomes), sum(self.outcomes.values())
        centre = right + _Z**2 / 2
        spread = _Z * math.sqrt(right * (tried - right) / max(1, tried) + _Z**2 / 4)
        return (centre - spread) / (tried + _Z**2), (centre + spread) / (tried + _Z**2)


def is_close_call(verdict: Verdict, trust: float) -> bool:
    """Whether a second opinion could change the route."""
    leader = verdict.route.agent
    return any(
        with_votes(verdict, {agent: 1.0}, trust).route.agent != leader
        for agent in verdict.probabilities
        if agent not in (leader, None)
    )


def with_votes(verdict: Verdict, votes: Mapping[str | None, float], trust: float) -> Verdict:
    # Bayes' rule for a witness who is right with probability `trust`. "No agent" keeps its share,
    # because no example measures the witness on that.
    agents = {agent: p for agent, p in verdict.probabilities.items() if agent is not None}
    weighed = {
        agent: p * (1 - trust + (2 * trust - 1) * votes.get(agent, 0))
        for agent, p in agents.items()
    }
    scale = sum(agents.values()) / sum(weighed.values())
    probabilities = {a: weighed[a] * scale if a else p for a, p in verdict.probabilities.items()}
    if verdict.route.agent is None:
        return replace(verdict, probabilities=probabilities)
    probabilities.pop(None, None)  # Two agents that now split the vote must not lose to it.
    return replace(verdict, probabilities=probabilities, guesses=frozenset())


class SkillBook:
    """Measured skills by key, cached in a file. Losing it costs only a new measurement."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._skills = self._load()

    def __getitem__(self, key: str) -> Skill:
        return self._skills.setdefault(key, Skill())

    def save(self, key: str) -> None:
        if self._path is None:
            return
        others = {other: skill for other, skill in self._load().items() if other != key}
        latest = [*others.items(), (key, self[key])][-_KEPT_RECORDS:]
        try:
            write_atomically(self._path, json.dumps({k: skill.outcomes for k, skill in latest}))
        except OSError as error:
            _log.warning("The model's routing skill was not cached: %s", error)

    def _load(self) -> dict[str, Skill]:
        if self._path is None:
            return {}
        try:
            return {
                key: Skill({example: right is True for example, right in outcomes.items()})
                for key, outcomes in json.loads(self._path.read_bytes()).items()
            }
        except OSError, ValueError, AttributeError:
            return {}
