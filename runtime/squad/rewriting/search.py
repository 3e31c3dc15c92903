"""How a small model does a task: it writes many versions of one function, and the checks choose.

Replies to one question share its evaluation and are decoded in one batch, so sixteen of them
cost about as much as eight in turn.
"""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from coterie.runtime.models.seam import ContextOverflowError, Sampling
from coterie.runtime.squad.mind import Mind
from coterie.runtime.squad.prompts import paragraphs, prompt
from coterie.runtime.squad.rewriting.draft import Angle, Draft, draft, essence
from coterie.runtime.squad.rewriting.guard import guard
from coterie.runtime.squad.rewriting.locate import locate
from coterie.runtime.squad.rewriting.target import Target
from coterie.runtime.squad.wording import parts_of
from coterie.storage.errors import CoterieError
from coterie.tools.repo.checks import Checked
from coterie.tools.repo.files import Document

_WIDTH = 16  # llama.cpp's CPU kernels are fastest on sixteen rows.
_HOTTEST = 1.2
_VARIED = Sampling(temperature=0.8, top_p=0.95, top_k=0, min_p=0.02)
_SHORT_LINES = 20
_SLOW_CHECK_S = 3
_HANG_S = 2  # A version that takes this much longer than four times the usual has hung.


class Search:
    """`checked` is always the checks' result for the files as they are."""

    def __init__(
        self, mind: Mind, task: str, context: str, files: Sequence[str], checked: Checked
    ) -> None:
        self._mind, self._job, self._desk = mind, mind.job, mind.job.desk
        self._task, self._files, self.checked = task, files, checked
        self._context = context
        self._seen: set[str] = set()
        self._visits: Counter[str] = Counter()
        self._tried = 0
        self.labels: list[str] = []  # Of what was changed.
        steps, own = self._job.run.current_steps, self._job.step
        self._attempt = sum((s.stage, s.title) == (own.stage, own.title) for s in steps) - 1

    async def targets(self, task: str | None = None) -> list[Target]:
        repo_map = await self._desk.map()
        found = await self._desk.do(locate, repo_map, task or self._task, self._files, self.checked)
        locked = self._job.run.locked_for(self._job.member.name)
        return [target for target in found if target.path not in locked]

    async def run(self, seconds: float, *, whole: bool, once: bool = False) -> None:
        """Unless `whole`, other work will deal with the failures that this task does not reach."""
        deadline = time.monotonic() + seconds
        parts = parts_of(self._task)
        for part in parts:
            for target in (await self.targets(part))[:1]:
                alone = len(parts) == 1 and (target.named or not self.checked.output or not whole)
                if (
                    not target.suspected
                    and target.label not in self.labels
                    and (alone or target.named)
                ):
                    await self._edit(target, part, deadline, once=once)
        while self.checked.output and (targets := await self.targets()):
            if not whole:
                own = (t for t in targets if t.suspected and (t.named or t.path in self._files))
                targets = [t for t in own if not self.labels or t.stub]
            if not targets or (self._tried and time.monotonic() > deadline):
                return
            await self._improve(targets, deadline, once=once)
            if once:
                return

    async def _edit(self, target: Target, task: str, deadline: float, *, once: bool) -> None:
        """No test judges this, so the first version that breaks nothing stands."""
        question = await self._draft(target, task, "repair")
        for count in [1] if once else [1, 4, _WIDTH]:
            if await self._choose(question, count, Checked.breaks_nothing_in, deadline):
                return

    async def _improve(self, targets: Sequence[Target], deadline: float, *, once: bool) -> None:
        """One round, on the target that has had least of what its score deserves."""
        target = max(targets, key=lambda each: each.score / (1 + self._visits[each.label]))
        visit = self._visits[target.label]
        self._visits[target.label] += 1
        angles: list[Angle] = ["afresh", "informed"]
        if not target.stub:  # Writing a long function anew would lose what no test holds it to.
            short = target.end - target.start <= _SHORT_LINES
            angles = ["informed", "repair", "afresh"] if short else ["repair"]
        question = await self._draft(
            target, self._task, angles[(visit + self._attempt) % len(angles)]
        )
        edge = None if visit or once else guard(question.document, target, self._task)
        if edge and await self._choose(edge, _WIDTH // 2, Checked.improves_on, deadline):
            return
        # Two stubs may each need the other before any test passes.
        fills_in = target.stub and sum(each.stub for each in targets) > 1 and visit > 0
        is_better = Checked.breaks_nothing_in if fills_in else Checked.improves_on
        counts = [1] if once or not (visit or self._attempt) else []
        if not once:  # With several suspects, each gets a short turn first.
            counts.append(4 * _WIDTH if len(targets) == 1 else _WIDTH // 2 if visit else 4)
        for count in counts:
            if await self._choose(question, count, is_better, deadline):
                return

    async def _draft(self, target: Target, task: str, angle: Angle) -> Draft:
        if target.path not in self._job.step.files:
            self._job.step.files.append(target.path)
        whole = self._context or self._task
        if task != whole:
            task = paragraphs(prompt("context", task=whole), f"Your part: {task}")
        return await self._desk.do(draft, await self._desk.map(), target, task, self.checked, angle)

    async def _choose(
        self,
        question: Draft,
        count: int,
        is_better: Callable[[Checked, Checked], bool],
        deadline: float,
    ) -> bool:
        """Keep the first version that is better than what is there."""
        target = question.target
        self._seen.add(essence(question.document, target))
        doing = f"Writing {target.label}"
        self._job.say(doing, replacing=doing)
        async with aclosing(self._replies(question, count, deadline)) as replies:
            async for reply in replies:
                self._tried += 1
                self._job.say(f"{doing}: version {self._tried}", replacing=doing)
                document = await self._desk.do(question.applied, reply)
                if document is None or (key := essence(document, target)) in self._seen:
                    continue
                self._seen.add(key)
                if checked := await self._try(question, document, is_better):
                    self._job.say(
                        f"Kept version {self._tried} of {target.label}: {checked.summary}"
                    )
                    self.checked = checked
                    self.labels.append(target.label)
                    self._seen.clear()  # What failed beside the old code may pass beside this.
                    return True
        return False

    async def _try(
        self, question: Draft, document: Document, is_better: Callable[[Checked, Checked], bool]
    ) -> Checked | None:
        desk, before = self._desk, self.checked
        tree = await desk.do(desk.tree.snapshot)
        limit_s = min(
            _HANG_S + 4 * (_HANG_S if before.hung else before.seconds), self._job.run.check_seconds
        )
        with suppress(CoterieError):  # The file's encoding lacks a character of the reply.
            await desk.do(desk.files.write, question.target.path, document)
            focus = _focus(before)
            hopeful = not focus or is_better(await self._job.check(limit_s, focus), before)
            if hopeful and is_better(checked := await self._job.check(limit_s), before):
                return checked
        await desk.do(desk.tree.restore, tree)
        return None

    async def _replies(self, question: Draft, count: int, deadline: float) -> AsyncGenerator[str]:
        """One alone is the likeliest reply. At the deadline, those under way are finished."""
        asked_before = self._attempt + self._visits[question.target.label]
        heat = min(_VARIED.temperature + 0.1 * asked_before, _HOTTEST)  # Fewer repeats.
        sampling = replace(_VARIED, max_tokens=question.max_tokens, temperature=heat * (count > 1))
        request = self._mind.request(question.question, sampling, question.opening)
        request = replace(request, one_of_many=count > 1)
        width, writing = min(count, _WIDTH), set[asyncio.Task[str | None]]()

        def begin_one() -> None:
            writing.add(asyncio.create_task(self._mind.write(request, question.is_whole)))

        try:
            await self._mind.model.prepare(request)  # Once, for all of them.
            for _ in range(width):
                begin_one()
            count -= width
            # The last few would each cost a whole step a token, and long replies are rarely right.
            while len(writing) > width // 4:
                for task in (await asyncio.wait(writing, return_when=asyncio.FIRST_COMPLETED))[0]:
                    writing.remove(task)
                    if count and time.monotonic() < deadline:
                        count -= 1
                        begin_one()
                    yield task.result() or ""
        except ContextOverflowError as error:
            raise CoterieError(
                f"{question.target.label} is too long for the model. {error}"
            ) from error
        finally:
            for task in writing:
                task.cancel()
            await asyncio.gather(*writing, return_exceptions=True)


def _focus(before: Checked) -> dict[str, str]:
    """Has a slow pytest suite try only its failing tests first."""
    names = {
        match[1] for name in before.failing if (match := re.search(r"::(\w+)(?:\[.*)?$", name))
    }
    if before.seconds < _SLOW_CHECK_S or not names or len(before.results) > 1:
        return {}
    return {"PYTEST_ADDOPTS": f'-k "{" or ".join(sorted(names))}"'}
