"""Short ways to ask a real model, and to reach its engine."""

import asyncio
from dataclasses import dataclass

import psutil

from coterie.runtime.models.seam import Finished, PromptMessage, Request, Sampling
from coterie.storage.messages import Text

LONG_INSTRUCTIONS = (
    "You are a careful guide to the harbour town of Merrow. Answer in plain words, mention "
    "opening hours when you know them, and never make up the name of a street."
)
ENDLESS = {"type": "array", "items": {"type": "integer", "maximum": 9}, "minItems": 900}


def story(subject, sentences):
    return " ".join(f"On day {n} the {subject} walked {n * 3} miles." for n in range(sentences))


def request(*texts, system=None, max_tokens=8, **options):
    """The texts alternate between the user and the assistant."""
    turns = [PromptMessage(("user", "assistant")[i % 2], text) for i, text in enumerate(texts)]
    opening = [PromptMessage("system", system)] if system else []
    return Request(
        (*opening, *turns), sampling=Sampling(temperature=0, max_tokens=max_tokens), **options
    )


@dataclass
class Reply:
    events: list

    @property
    def text(self):
        return "".join(event.text for event in self.events if isinstance(event, Text))

    @property
    def finished(self):
        assert isinstance(self.events[-1], Finished)
        return self.events[-1]

    @property
    def usage(self):
        return self.finished.usage

    @property
    def evaluated(self):
        return self.usage.prompt_tokens - self.usage.cached_tokens


async def ask(model, asked):
    return Reply([event async for event in model.stream(asked)])


def engines(home):
    """The engine processes that serve this home."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if (process.info["cmdline"] or [""])[-1] == str(home / "engine")
    ]


async def until(condition, timeout_s=60):
    async with asyncio.timeout(timeout_s):
        while not condition():  # noqa: ASYNC110 - what it waits for happens in another process
            await asyncio.sleep(0.02)
