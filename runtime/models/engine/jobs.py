"""What the engine does with a model: generate, evaluate ahead, score labels and count."""

import codecs
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal

import numpy as np

from coterie.runtime.models.engine.forecast import SHORTEST_MATCH, Forecaster
from coterie.runtime.models.engine.held import HeldModel
from coterie.runtime.models.engine.protocol import Answer, Counts, Scores
from coterie.runtime.models.engine.sampler import Sampler
from coterie.runtime.models.engine.scheduler import Scheduler
from coterie.runtime.models.engine.session import Session
from coterie.runtime.models.engine.threads import to_completion
from coterie.runtime.models.seam import ContextOverflowError, Finished, Request, Working
from coterie.storage.messages import Usage

_SHORTEST_REPLY = 64
# A vocabulary keeps state between calls, so all text work takes turns on one thread.
_TEXT_THREAD = ThreadPoolExecutor(max_workers=1, thread_name_prefix="text")


class Job:
    def __init__(self, model: HeldModel, scheduler: Scheduler, send: Callable[[Answer], None]):
        self._model = model
        self._vocabulary = model.vocabulary
        self._context_length = model.info.context_length
        self._scheduler = scheduler
        self._send = send

    async def generate(self, request: Request) -> None:
        session, prompt = await self._session(request)
        session.report = lambda fraction: self._send(Working("Reading the conversation", fraction))
        matcher, parser = await to_completion(
            _TEXT_THREAD,
            lambda: (self._vocabulary.matcher(request), self._vocabulary.format.parser(request)),
        )
        self._send(self._model.info)  # A template can fail as late as rendering.
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        limit = min(request.sampling.max_tokens, self._context_length - len(prompt))
        forecaster = self._forecaster(session, len(prompt), limit)
        reply: list[int] = []
        reason: Literal["stop", "length"] = "stop"
        sampled_at: list[float] = []
        with (
            Sampler(request.sampling, self._vocabulary.size, matcher) as sampler,
            self._scheduler.open(session),
        ):
            fresh = sampler.forced()
            while True:
                reply += fresh
                for event in parser.feed(decoder.decode(self._vocabulary.spelling(fresh))):
                    self._send(event)
                if sampler.complete:
                    break
                if len(reply) >= limit:
                    reason = "length"
                    break
                token = sampler.sample(await forecaster.logits_after(prompt + reply))
                if token in self._vocabulary.endings:
                    break
                sampled_at.append(time.perf_counter())
                fresh = [token, *sampler.forced()]
        for event in parser.finish():
            self._send(event)
        seconds = sampled_at[-1] - sampled_at[0] if sampled_at else 0.0
        cached = min(session.cached_tokens or 0, len(prompt))
        self._send(Finished(reason, Usage(len(prompt), cached, len(reply), seconds)))

    async def prefill(self, request: Request, unfinished: bool) -> None:
        session, prompt = await self._session(request, unfinished)
        if prompt:
            with self._scheduler.open(session):
                await self._scheduler.evaluate(session, prompt)
        # The first grammar takes a moment to set up, which is better spent now.
        await to_completion(_TEXT_THREAD, lambda: self._vocabulary.matcher(request))

    async def score(self, request: Request, labels: Sequence[str]) -> None:
        """A label is scored up to the token that tells it from the others."""
        session, prompt = await self._session(request)
        spelled = [self._vocabulary.tokenize(label) for label in labels]
        scores = [0.0] * len(labels)
        forks: list[tuple[int, list[int]]] = [(0, list(range(len(labels))))]
        with self._scheduler.open(session):
            while forks:
                depth, rivals = forks.pop()
                shared = spelled[rivals[0]][:depth]
                [logits] = await self._scheduler.evaluate(session, prompt + shared)
                log_probabilities = logits - np.logaddexp.reduce(logits)
                branches = defaultdict(list)
                for label in rivals:
                    if depth < len(spelled[label]):
                        scores[label] += float(log_probabilities[spelled[label][depth]])
                        branches[spelled[label][depth]].append(label)
                forks += [(depth + 1, group) for group in branches.values() if len(group) > 1]
        self._send(Scores(tuple(scores)))

    async def count(self, texts: Sequence[str]) -> None:
        counts = await to_completion(
            _TEXT_THREAD, lambda: [len(self._vocabulary.tokenize(text)) for text in texts]
        )
        self._send(Counts(tuple(counts), self._context_length, self._vocabulary.format.has_tools))

    def _forecaster(self, session: Session, start: int, limit: int) -> Forecaster:
        # Any two replies follow the same template, but only calls go on alike from there.
        first = start + (1 if session.request.tools else SHORTEST_MATCH)
        lengths = range(first, start + limit - 1 if self._model.native.keeps_every_token else 0)
        return Forecaster(partial(self._scheduler.evaluate, session), lengths)

    async def _session(
        self, request: Request, unfinished: bool = False
    ) -> tuple[Session, list[int]]:
        def encode() -> tuple[list[int], int]:
            prompt = self._vocabulary.prompt(request, unfinished=unfinished)
            return prompt, self._vocabulary.fixed_length(request, prompt)

        prompt, fixed_length = await to_completion(_TEXT_THREAD, encode)
        if len(prompt) > self._context_length - _SHORTEST_REPLY:
            raise ContextOverflowError(
                f"The message needs {len(prompt):,} tokens and {self._model.info.name} has a "
                f"context of {self._context_length:,}; send a shorter part, or raise the context "
                "length in the settings."
            )
        return Session(self._model, request, fixed_length), prompt
