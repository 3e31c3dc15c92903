"""Fits the first stage's weights on half of the cases, and prints them beside those in use.

python -m tests.bench.routing_fit --data FOLDER
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np

from coterie.app.wiring import Coterie
from coterie.runtime.routing.by_embeddings import WEIGHTS, EmbeddingClassifier
from coterie.runtime.routing.conversation import recent_exchanges
from coterie.runtime.routing.corrections import Corrections
from coterie.runtime.routing.reader import Reader
from tests.bench.routing_suites import suites

# A specialist given a stray message does more harm than the general agent given a specialist's,
# so out-of-scope cases get this share of each suite that has any, whatever their number.
OUT_OF_SCOPE_SHARE = 0.2
MINOR_SHARE = 1 / 3  # For a suite that is reshaped from another, or was written to be hard.
PENALTY = 2e-5


def observations(teams, reader):
    """The features of each choice, which are right, and the case, where no rule decides."""
    for team in teams:
        classifier = EmbeddingClassifier(team.agents, reader, Corrections(None))
        choices = [*(agent.name for agent in team.agents), None]
        for case in team.cases:
            if case.held_out:
                continue
            evidence = classifier.evidence(case.text, recent_exchanges(case.history, choices))
            if not evidence.ruling:
                absent = np.zeros(len(choices))
                features = np.array([evidence.features.get(name, absent) for name in WEIGHTS]).T
                yield features, np.array([case.accepts(choice) for choice in choices]), case


def weighted(name, rows):
    strays = np.array([case.agent is None for _, _, case in rows])
    weights = np.ones(len(rows))
    if strays.any():
        weights[strays] = OUT_OF_SCOPE_SHARE / (1 - OUT_OF_SCOPE_SHARE) * (1 / strays.mean() - 1)
    return weights / weights.sum() * (MINOR_SHARE if "," in name or name == "crossing" else 1)


def fit(rows, shares):
    """Newton's method on the penalised likelihood."""
    weights = np.zeros(len(WEIGHTS))
    for step in range(24):
        gradient, curvature = -PENALTY * weights, PENALTY * np.eye(len(weights))
        for (features, right, _), share in zip(rows, shares / shares.sum(), strict=True):
            logits = features @ weights
            probabilities = np.exp(logits - np.logaddexp.reduce(logits))
            centred = features - probabilities @ features
            gradient += share * np.average(centred[right], 0, probabilities[right])
            curvature += share * (centred.T * probabilities) @ centred
        weights += np.linalg.solve(curvature, gradient) * (0.5 if step < 8 else 1)
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds NAME/cases.jsonl")
    reader = Reader(Coterie().embedder, None)
    reader.read = cache(reader.read)
    rows, shares = [], []
    for name, teams in suites(parser.parse_args().data).items():
        if found := list(observations(teams, reader)):
            rows += found
            shares += weighted(name, found).tolist()
    for (name, used), fitted in zip(WEIGHTS.items(), fit(rows, np.array(shares)), strict=True):
        print(f"{name:20}{fitted:6.2f}   in use {used:5.2f}")


if __name__ == "__main__":
    main()
