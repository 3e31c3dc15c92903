"""The one tool-calling loop."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext
from dataclasses import replace

from coterie.runtime.agents.calling import Plan, plan_calls
from coterie.runtime.agents.definition import AgentDefinition
from coterie.runtime.agents.library import CALCULATOR, GENERAL
from coterie.runtime.agents.pretence import CORRECTION, pretends
from coterie.runtime.agents.prompt import request_for
from coterie.runtime.agents.seam import AgentEvent, Kit, Task
from coterie.runtime.agents.work import Work
from coterie.runtime.models.seam import (
    ContextOverflowError,
    Finished,
    ModelEvent,
    Notice,
    Request,
    Sampling,
    ToolChoice,
)
from coterie.runtime.tracing.genai import model_call, tool_call
from coterie.runtime.tracing.spans import current
from coterie.storage.messages import Text, ToolCall, ToolResult
from coterie.tools.toolbox import Toolbox

_RESULT_DELAY_S = 0.25
# Text that will not be shown may still lead up to a call. In characters.
_LEAD_IN = 80
_LEAD_IN_AFTER_FAILURE = 200
_CALCULATOR_ROUNDS = 2  # Given more, a small model goes on to calculate with its own results.
TOO_LONG = Notice("The reply reached its length limit; ask it to continue.")


class ToolLoop:
    """A subclass says which tools a task gets."""

    def __init__(self, definition: AgentDefinition, toolbox: Toolbox, sampling: Sampling) -> None:
        self.definition = definition
        self._toolbox, self._sampling = toolbox, sampling

    def reply(self, task: Task) -> AsyncGenerator[AgentEvent]:
        return self._loop(task, gathering=False)

    async def _loop(
        self, task: Task, *, gathering: bool, insist: bool = False
    ) -> AsyncGenerator[AgentEvent]:
        work = Work(await self._plan(task))
        calls, choice = [*work.plan.recognized], "required" if insist else work.plan.choice
        while True:
            if calls:
                for call in calls:
                    yield call
                async with aclosing(self._run(calls, task, work)) as results:
                    async for result in results:
                        yield result
                if work.refused or work.rounds >= work.plan.rounds or not work.plan.permitted:
                    choice = "none"
                else:
                    choice = "auto" if not work.plan.recognized or work.unfinished else "none"
            as_it_is = self._needs_no_words(task, work)
            silent = bool(work.results) and (gathering or as_it_is or not work.succeeded)
            if silent and (choice == "none" or not work.unfinished):
                break
            calls = []
            async with aclosing(self._step(task, work, choice, gathering, silent)) as events:
                async for event in events:
                    if isinstance(event, ToolCall):
                        calls.append(event)
                    else:
                        yield event
            if not calls or choice == "none":
                break
            if work.plan.vetting and not work.rounds:
                calls = work.plan.vetting.founded(calls)
            if not (calls := work.new_among(calls)):
                choice = "none"
        if not work.text.strip() and not (gathering and work.results):
            yield Text(work.plain_account())
        elif self.definition.name == GENERAL and not work.results and pretends(work.text):
            yield Text(CORRECTION)

    def _needs_no_words(self, task: Task, work: Work) -> bool:
        """Coterie's own tools answer in words, which a model would only pad out."""
        if self.definition.name != CALCULATOR:
            return task.spoken and work.is_built_in_answer
        # A small model often sets a sum up wrongly, and its fluent answer would hide that.
        return work.is_plain and not work.plan.trained

    async def _step(
        self, task: Task, work: Work, choice: ToolChoice, gathering: bool, silent: bool
    ) -> AsyncGenerator[AgentEvent]:
        """One reply of the model, less the text that the user should not see."""
        # With nothing but failures to go on, a model tends to claim success.
        lead_in = _LEAD_IN if work.succeeded or not work.results else _LEAD_IN_AFTER_FAILURE
        holding = silent or (gathering and choice != "none" and bool(work.plan.permitted))
        work.text, held, called = "", "", False
        async with aclosing(self._ask(task, work, choice)) as events:
            async for event in events:
                if isinstance(event, Finished):
                    yield event.usage
                    if event.reason == "length":
                        yield TOO_LONG
                elif not isinstance(event, Text):
                    called |= isinstance(event, ToolCall)
                    yield event
                elif holding and len(held := held + event.text) <= lead_in:
                    continue
                elif silent:
                    return
                else:
                    work.text += held or event.text
                    yield Text(held or event.text)
                    holding, held = False, ""
        if held and not silent and not called:
            work.text = held
            yield Text(held)

    async def _ask(self, task: Task, work: Work, choice: ToolChoice) -> AsyncGenerator[ModelEvent]:
        request = await self._request(task, work, choice)
        try:
            async with aclosing(model_call(task.model, request)) as events:
                async for event in events:
                    yield event
        except ContextOverflowError:
            # Sizes are estimates, and a reply quoted from another agent may be the large part.
            if not task.past:
                raise
            shorter = replace(task, past=task.past[len(task.past) // 2 + 1 :])
            async with aclosing(self._ask(shorter, work, choice)) as events:
                async for event in events:
                    yield event

    async def _plan(self, task: Task) -> Plan:
        raise NotImplementedError

    async def _request(self, task: Task, work: Work, choice: ToolChoice) -> Request:
        request = await request_for(self.definition, task, work.plan, work.parts, choice)
        # A call has one right form, so nothing is gained by chance.
        calls_only = choice == "required" or (self.definition.kind == "grounded" and request.tools)
        sampling, schema = task.steering.sampling or self._sampling, task.steering.schema
        request = request if schema is None else request.following(schema)
        return replace(
            request, sampling=replace(sampling, temperature=0) if calls_only else sampling
        )

    async def _run(
        self, calls: Sequence[ToolCall], task: Task, work: Work
    ) -> AsyncGenerator[ToolResult]:
        in_turn = asyncio.Lock() if work.plan.state else nullcontext()

        async def run(call: ToolCall) -> ToolResult:
            if call in work.plan.recognized:
                # A request that a team's lead wrote is not the user's, and so approves nothing.
                own = task.text in task.caller.text
                caller = replace(task.caller, text=work.plan.words) if own else task.caller
                return await self._toolbox.run(call, caller)
            if any(call.name == tool.name for tool in work.plan.permitted):
                async with in_turn:
                    return await self._toolbox.run(call, task.caller)
            problem = f"There is no tool {call.name!r} for this."
            return ToolResult(call.id, call.name, problem, is_error=True)

        running = left = [asyncio.create_task(tool_call(call, run)) for call in calls]
        try:
            while left:
                # In the calls' order, unless a slow one would let a Stop lose the others' results.
                done, _ = await asyncio.wait(left, timeout=_RESULT_DELAY_S)
                for each in filter(done.__contains__, left):
                    yield each.result()
                left = [each for each in left if each not in done]
        finally:
            for each in left:
                each.cancel()
            await asyncio.gather(*left, return_exceptions=True)
        work.add(calls, [each.result() for each in running])


class LoopAgent(ToolLoop):
    """In a chat, where the message decides which tools are offered."""

    def __init__(self, definition: AgentDefinition, kit: Kit) -> None:
        super().__init__(definition, kit.toolbox, kit.sampling)
        self._kit = kit

    def gather(self, task: Task, *, insist: bool = False) -> AsyncGenerator[AgentEvent]:
        """Call tools and say nothing about their results. Text comes only if none was needed."""
        events = self._loop(task, gathering=True, insist=insist)
        return current().child("gatherer", "gatherer").around(events)

    async def need_for_tools(self, task: Task) -> float:
        """How close the message is to a tool that could be called."""
        plan = await self._plan(task)
        permitted = plan.permitted if plan.choice != "none" else ()
        return max((plan.offer.similarity[tool.name] for tool in permitted), default=0)

    async def prepare(self, task: Task, *, unfinished: bool) -> None:
        plan = await self._plan(task)
        if not (plan.recognized and self.definition.kind == "grounded"):
            request = await self._request(task, Work(plan), plan.choice)
            await task.model.prepare(request, unfinished=unfinished)

    async def _plan(self, task: Task) -> Plan:
        if not self.definition.tools:
            return Plan()
        plan = await asyncio.to_thread(plan_calls, self.definition, task, self._kit)
        if plan.recognized:
            return plan
        if (await task.model.count_tokens([], task.priority)).trained_on_tools:
            return replace(plan, vetting=None, trained=True)
        if self.definition.name == CALCULATOR:
            plan = replace(plan, rounds=_CALCULATOR_ROUNDS)
        if plan.vetting:
            return replace(plan, choice=plan.vetting.choice_among(plan.permitted))
        return plan
