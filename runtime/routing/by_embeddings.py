"""The first stage: what the message is like, and where the conversation stands."""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coterie.runtime.agents.library import GENERAL
from coterie.runtime.routing import wording
from coterie.runtime.routing.classifier import CORRECTED, NO_AGENT_FITS, Verdict
from coterie.runtime.routing.conversation import Exchange, Floor, floor_for
from coterie.runtime.routing.corrections import Corrections, Listing
from coterie.runtime.routing.reader import Reader
from coterie.runtime.routing.samples import Sample, samples_of
from coterie.runtime.routing.seam import AgentProfile
from coterie.runtime.routing.similarity import Index, Reading, Scores

# A multinomial logit over the agents and "no agent", from `python -m tests.bench.routing_fit`.
WEIGHTS = {
    "match": 18.36,  # The agent's ridge score for the message.
    "narrow": -6.69,  # An agent whose examples are all alike needs a closer match.
    "verb": 4.86,  # Its examples give the same command. The embedder mostly sees the subject.
    "few_examples": 0.46,  # An agent with few would lose its own subjects to those with many.
    "earlier": 1.74,  # It spoke earlier in the chat.
    "floor": -4.21,  # It has the floor, and so also gets the next four.
    "follow_up": 14.59,  # The message is like those that only make sense as a next step.
    "on_topic": 3.91,  # The message is like the agent's reply.
    "asked": 3.84,  # The reply asked something, and the message could be the answer.
    "refers": 1.68,  # The message has a word such as "it" or "instead".
    "clear_request": 1.85,  # Another agent's examples are more like it than any follow-up is.
    "none": 3.86,
    "none_by_size": 0.47,  # The more samples there are, the closer the best chance match.
    "none_beside_general": -0.63,  # The general agent's examples already draw most strays.
}

_ALIKE = 0.33
_CLOSE_TO_CORRECTION = 0.6
_ONLY_A_FOLLOW_UP = 0.9
_RULE_CONFIDENCE = 0.98
_USUAL_NARROWNESS = 0.35  # Stands in for the examples that an agent lacks.
_DESCRIPTION_AS_EXAMPLES = 5
_QUOTE_CHARACTERS = 70


@dataclass(frozen=True, slots=True)
class Evidence:
    features: dict[str, Scores]  # By the names in WEIGHTS; a value an agent, then "no agent".
    nearest: dict[str, Sample]  # Of each agent that has a sample like the message.
    floor: Floor | None
    ruling: tuple[str | None, str] | None  # An agent and a reason that need no weighing.


class EmbeddingClassifier:
    def __init__(self, agents: Sequence[AgentProfile], reader: Reader, corrections: Corrections):
        self._agents = agents
        self._reader = reader
        self._corrections = corrections
        self._lock = threading.Lock()
        self._fitted = _Fitted(agents, corrections.current(), reader)

    async def classify(self, text: str, exchanges: Sequence[Exchange]) -> Verdict:
        evidence = await asyncio.to_thread(self.evidence, text, exchanges)
        if evidence.ruling:
            agent, reason = evidence.ruling
            return Verdict({agent: _RULE_CONFIDENCE}, {agent: reason}, settled=True)
        logits = np.sum([WEIGHTS[name] * values for name, values in evidence.features.items()], 0)
        shares = np.exp(logits - np.logaddexp.reduce(logits))
        choices = [*(agent.name for agent in self._agents), None]
        probabilities = dict(zip(choices, shares.tolist(), strict=True))
        if GENERAL in probabilities:
            # These two lead to the same reply, so they must not split the vote.
            lesser, greater = sorted((GENERAL, None), key=probabilities.__getitem__)
            probabilities[greater] += probabilities.pop(lesser)
        reasons = {choice: _reason(choice, evidence, choices) for choice in probabilities}
        guesses = frozenset(probabilities) - {None, GENERAL, *evidence.nearest}
        return Verdict(probabilities, reasons, guesses)

    def evidence(self, text: str, exchanges: Sequence[Exchange]) -> Evidence:
        fitted = self.refit()
        message = self._reader.read(request := wording.gist(text))
        likeness = fitted.index.likeness(message)
        if likeness.max() < _ALIKE:  # A lead-in such as "Background:" says nothing.
            message = self._reader.read(wording.opening(text))
            likeness = fitted.index.likeness(message)
        features = {"match": np.append(fitted.index.scores(likeness), 0), **fitted.priors}
        features["verb"] = fitted.share_of(wording.command_verb(request))
        floor = floor_for(text, exchanges)
        if any(agent.name == GENERAL for agent in self._agents):
            # Its examples cannot draw an opening message that the embedder cannot read.
            reach = 1 if floor else message.readable
            features["none_beside_general"] = fitted.one_hot(None) * reach
        ruling: tuple[str | None, str] | None = None
        closest = fitted.samples[likeness.argmax()]
        if closest.source == "correction" and likeness.max() >= _CLOSE_TO_CORRECTION:
            ruling = closest.agent, _resemblance(closest)
        if floor:
            holder = fitted.one_hot(floor.exchange.agent)
            follow_up = fitted.follow_up(message)
            reply = self._reader.read(wording.closing(floor.exchange.reply))
            earlier = {exchange.agent for exchange in exchanges} - {floor.exchange.agent, None}
            features |= {
                "earlier": fitted.one_hot(*earlier),
                "floor": holder,
                "follow_up": holder * follow_up,
                "on_topic": holder * message.closeness(reply),
                "asked": holder * wording.could_answer(text, floor.exchange.reply),
                "clear_request": (1 - holder) * np.maximum(features["match"] - follow_up, 0),
                "refers": holder * wording.refers_back(text),
            }
            if wording.has_no_subject(text) or follow_up >= _ONLY_A_FOLLOW_UP:
                ruling = floor.exchange.agent, _continuation(floor)
        return Evidence(features, fitted.nearest(likeness), floor, ruling)

    def hardest_examples(self) -> list[Sample]:
        """The agents take turns, each starting with the example least like its others."""
        return self.refit().hardest_examples

    def refit(self) -> _Fitted:
        """Take in any change to the corrections."""
        with self._lock:
            corrections = self._corrections.current()
            if corrections != self._fitted.corrections:
                self._fitted = _Fitted(self._agents, corrections, self._reader)
            return self._fitted


class _Fitted:
    def __init__(self, agents: Sequence[AgentProfile], corrections: Listing, reader: Reader):
        self.corrections = corrections
        self.samples = samples_of(agents, corrections)
        self._names = [agent.name for agent in agents]
        labels = np.array([self._names.index(sample.agent) for sample in self.samples])
        self._rows = [np.flatnonzero(labels == label) for label in range(len(agents))]
        count = len(self.samples)
        readings = reader.keep([*(sample.text for sample in self.samples), *wording.FOLLOW_UPS])
        self.index = Index(readings[:count], np.eye(len(agents))[labels])
        self._follow_ups = Index(readings[count:], np.ones((len(readings) - count, 1)))

        own_scores = self.index.left_out_scores[np.arange(count), labels]
        is_example = np.array([sample.source == "example" for sample in self.samples])
        examples = [rows[is_example[rows]] for rows in self._rows]
        narrowness = [
            (own_scores[rows] - _USUAL_NARROWNESS).sum() / (len(rows) + 2) for rows in examples
        ]
        sizes = np.array([len(rows) for rows in examples]) + _DESCRIPTION_AS_EXAMPLES
        self._verbs = Counter(
            (wording.command_verb(s.text), s.agent) for s in self.samples if s.source == "example"
        )
        self.priors = {
            "few_examples": np.append(np.log(sizes.max() / sizes), 0),
            "narrow": np.append(narrowness, 0),
            "none": self.one_hot(None),
            "none_by_size": self.one_hot(None) * math.log(count),
        }
        ranked = [enumerate(rows[own_scores[rows].argsort()]) for rows in examples]
        self.hardest_examples = [
            self.samples[row] for _, row in sorted(pair for pairs in ranked for pair in pairs)
        ]

    def one_hot(self, *chosen: str | None) -> Scores:
        return np.array([choice in chosen for choice in (*self._names, None)], float)

    def share_of(self, verb: str | None) -> Scores:
        """Each agent's part of the examples that start with it, discounted where they are few."""
        counts = np.array([self._verbs[verb, name] if verb else 0 for name in self._names])
        return np.append(counts / (counts.sum() + 2), 0)

    def follow_up(self, message: Reading) -> float:
        score = float(self._follow_ups.scores(self._follow_ups.likeness(message))[0])
        # What cannot be read more likely follows on than not.
        return message.readable * score + (1 - message.readable) * 0.6

    def nearest(self, likeness: Scores) -> dict[str, Sample]:
        best = [rows[likeness[rows].argmax()] for rows in self._rows]
        alike = [self.samples[row] for row in best if likeness[row] >= _ALIKE]
        return {sample.agent: sample for sample in alike}


def _reason(choice: str | None, evidence: Evidence, choices: Sequence[str | None]) -> str:
    if choice is None:
        return NO_AGENT_FITS
    floor, match = evidence.floor, evidence.features["match"]
    if floor and floor.exchange.agent == choice:
        rival = max(match.max(), evidence.features["follow_up"].max())
        stands_alone = match[choices.index(choice)] == rival
        if floor.resumed or not stands_alone:
            return _continuation(floor)
    nearest = evidence.nearest.get(choice)
    return _resemblance(nearest) if nearest else "No other agent fits better."


def _continuation(floor: Floor) -> str:
    if floor.resumed:
        return "Answers the question that it asked earlier."
    return "Answers its question." if floor.asked else "Follows on from its last reply."


def _resemblance(sample: Sample) -> str:
    quote = " ".join(sample.quote.split())
    if len(quote) > _QUOTE_CHARACTERS:
        quote = quote[: _QUOTE_CHARACTERS - 1] + "…"
    stop = "" if quote.endswith((".", "?", "!", "…")) else "."
    return {
        # Not quoted: a reason is stored, and would outlive the chat that the correction came from.
        "correction": CORRECTED,
        "example": f"Like its example “{quote}”{stop}",
        "description": f"Fits its description: “{quote}”{stop}",
        "name": "Fits its name.",
    }[sample.source]
