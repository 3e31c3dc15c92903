"""An agent whose gatherer calls tools, and whose presenter says only what they returned."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import date

from coterie.runtime.agents.definition import AgentDefinition
from coterie.runtime.agents.loop import LoopAgent
from coterie.runtime.agents.seam import AgentEvent, Kit, Task
from coterie.runtime.grounding import plain
from coterie.runtime.grounding.check.unbacked import is_unbacked
from coterie.runtime.grounding.evidence import Finding
from coterie.runtime.grounding.figures import with_figures
from coterie.runtime.grounding.presenter import Presenter, request_for
from coterie.runtime.models.seam import Priority
from coterie.runtime.sentences import SentenceSplitter
from coterie.runtime.tracing.spans import current
from coterie.storage.messages import Data, Text, ToolCall, ToolResult
from coterie.tools.curator import LEFT_OUT, NOTE, as_answer

# Similarities between a message and its closest tool.
_MAY_NEED_A_TOOL = 0.2
_NEEDS_A_TOOL = 0.35
_RECEIPT_CHARACTERS = 200  # "Created the folder x" needs no retelling.
# It asks to see a text, and nothing about it.
_SHOW = re.compile(
    r"(?i)(?:please |(?:can|could) you )*(?:read|show|open|print|display|list)\b"
    r"(?!.*\b(?:and|what|how|when|where|who|which|why|if|whether|summary)\b).*"
)
NO_TOOLS = (
    "I can't look that up, as my tools are off or not working. "
    "The Tools page turns them on, as does `coterie tools on NAME`."
)
NOT_LOOKED_UP = "I haven't looked that up or done anything, as none of my tools fits the request."


class GroundedAgent:
    def __init__(self, definition: AgentDefinition, kit: Kit) -> None:
        self.definition = definition
        self._kit = kit
        self._gatherer = LoopAgent(definition, kit)

    async def prepare(self, task: Task, *, unfinished: bool) -> None:
        await self._gatherer.prepare(task, unfinished=unfinished)
        specs = await asyncio.to_thread(self._kit.toolbox.specs, self.definition.tools)
        if not all(spec.curator is as_answer for spec in specs):
            prose = any(spec.last_resort for spec in specs)
            idle = replace(task, priority=max(task.priority, Priority.DRAFT))
            await task.model.prepare(request_for(idle, "", prose=prose), unfinished=True)

    async def reply(self, task: Task) -> AsyncGenerator[AgentEvent]:
        tools = self.definition.tools
        if tools and not await asyncio.to_thread(self._kit.toolbox.specs, tools):
            yield Text(NO_TOOLS)
            return
        calls: dict[str, ToolCall] = {}
        findings: list[Finding] = []
        results: list[ToolResult] = []
        async with aclosing(self._gather(task)) as events:
            async for event in events:
                if isinstance(event, ToolCall):
                    calls[event.id] = event
                    # A failure that the gatherer tries to put right is no news.
                    results = [r for r in results if not (r.is_error and r.name == event.name)]
                elif isinstance(event, ToolResult):
                    finding = await asyncio.to_thread(
                        self._finding, calls[event.call_id], event, task
                    )
                    findings += filter(None, [finding])
                    results.append(event := replace(event, data=finding.data) if finding else event)
                yield event
        spoke = False
        if to_present := [finding for finding in findings if not finding.data.final]:
            presenting = Presenter(task, to_present, date.today()).present()
            async with aclosing(
                current().child("presenter", "presenter").around(presenting)
            ) as events:
                async for event in events:
                    spoke |= isinstance(event, Text)
                    yield event
        if (rest := _by_code(findings, results)).text:
            yield plain.together([Text("\n\n" * spoke), rest])

    async def _gather(self, task: Task) -> AsyncGenerator[AgentEvent]:
        """Words come only from a turn that needs no tool, and then hold nothing that one gives."""
        earlier = " ".join([*(e.reply.text for e in task.past[-1:] if e.reply), task.text])
        need, spoke, strayed = None, False, False
        async with aclosing(_in_sentences(self._gatherer.gather(task))) as events:
            async for event in events:
                if isinstance(event, Text):
                    need = need or await self._gatherer.need_for_tools(task)
                    if strayed := is_unbacked(event.text, earlier, strict=need >= _NEEDS_A_TOOL):
                        break
                    spoke = True
                yield event
        if strayed and not spoke and (need or 0) >= _MAY_NEED_A_TOOL:
            async with aclosing(self._gatherer.gather(task, insist=True)) as events:
                async for event in events:
                    if isinstance(event, Text):
                        break
                    strayed &= not isinstance(event, ToolCall)
                    yield event
        if strayed:
            yield Text(" " * spoke + NOT_LOOKED_UP)

    def _finding(self, call: ToolCall, result: ToolResult, task: Task) -> Finding | None:
        if result.is_error or result.data is None:
            return None
        changed = any(s.name == call.name and not s.read_only for s in self._kit.toolbox.specs())
        if result.data.prose and _SHOW.fullmatch(task.text[:300]) and not _is_cited(result.data):
            cut = result.data.summary.get(LEFT_OUT)
            summary = {NOTE: f"({cut} are not shown.)"} if cut else {}
            return Finding(call, replace(result.data, summary=summary, final=True), changed)
        if changed and result.data.prose and len(result.text) <= _RECEIPT_CHARACTERS:
            return Finding(call, replace(result.data, final=True), changed)
        if result.data.records or result.data.summary:
            finding = Finding(call, result.data, changed)
            return replace(finding, data=with_figures(finding, task.text[-1000:]))
        return None


def _is_cited(data: Data) -> bool:
    return any(record.source for record in data.records)


def _by_code(findings: Sequence[Finding], results: Sequence[ToolResult]) -> Text:
    """Results that speak for themselves, then the calls that failed or found nothing."""
    final = [finding for finding in findings if finding.data.final]
    texts = [plain.passages_plainly(finding) for finding in final]
    found = {finding.call.id for finding in findings}
    texts += [Text(plain.shortfall(result)) for result in results if result.call_id not in found]
    texts += [Text(plain.literal(f.data.summary[NOTE])) for f in findings if NOTE in f.data.summary]
    cited = [citation for text in texts for citation in text.citations]
    texts += filter(None, [plain.sources_line(cited, final)])
    return plain.together(dict.fromkeys(texts), "\n\n")


async def _in_sentences(
    events: AsyncGenerator[AgentEvent],
) -> AsyncGenerator[AgentEvent]:
    splitter, called = SentenceSplitter(), False
    async with aclosing(events):
        async for event in events:
            called |= isinstance(event, ToolCall)
            if not isinstance(event, Text):
                yield event
                continue
            for sentence in splitter.feed(event.text):
                yield Text(sentence)
    for sentence in () if called else splitter.finish():
        yield Text(sentence)
