"""Every tool call goes through here, so that the policy for all sources is written once."""

import asyncio
import difflib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from coterie.storage.errors import CoterieError
from coterie.storage.messages import ToolCall, ToolResult
from coterie.tools.approvals import Approvals, RefusedError
from coterie.tools.results import capped, shaped
from coterie.tools.seam import Caller, Problem, ToolError, ToolSource, ToolSpec, acting_for

logger = logging.getLogger(__name__)

CONNECTED = "*"  # In an agent's list of tools: all that the user has added.
_NAMES_LISTED = 20
_Index = dict[str, tuple[ToolSpec, ToolSource]]


class Toolbox:
    def __init__(
        self,
        sources: Iterable[ToolSource],
        *,
        approvals: Approvals | None = None,
        deadline_s: float = 30,
        max_result_chars: int = 4000,
    ) -> None:
        self.approvals = approvals or Approvals()
        self._sources = [*sources]
        self._deadline_s = deadline_s
        self._max_result_chars = max_result_chars

    def plus(self, source: ToolSource) -> Toolbox:
        """The same tools and policy, with a source whose names come first."""
        return Toolbox(
            [source, *self._sources],
            approvals=self.approvals,
            deadline_s=self._deadline_s,
            max_result_chars=self._max_result_chars,
        )

    def specs(self, names: Sequence[str] | None = None) -> tuple[ToolSpec, ...]:
        """The tools that these names, servers and patterns mean, in that order, or all of them."""
        index = self._index()[0]
        if names is None:
            return tuple(spec for spec, _ in index.values())
        chosen: dict[str, ToolSpec] = {}
        for name in names:
            found = {spec.name: spec for spec, _ in index.values() if _means(name, spec)}
            if not found and "*" not in name and not any(s.expects(name) for s in self._sources):
                raise _unknown(name, index)
            chosen |= found
        return tuple(chosen.values())

    def problems(self) -> list[Problem]:
        """The files and servers that gave no tools, and the tools passed over for their names."""
        return [*(p for source in self._sources for p in source.problems()), *self._index()[1]]

    async def discover(self, *, afresh: bool = False) -> None:
        await asyncio.gather(*(source.discover(afresh=afresh) for source in self._sources))

    async def aclose(self) -> None:
        await asyncio.gather(*(source.aclose() for source in self._sources))

    async def run(self, call: ToolCall, caller: Caller | None = None) -> ToolResult:
        """Carry out a call. Any failure comes back as an error result, for the model to read."""
        caller, refused = caller or Caller(), False
        try:
            with acting_for(caller):
                return await self._run(call, caller)
        except CoterieError as error:
            problem, refused = str(error), isinstance(error, RefusedError)
        except Exception as error:
            logger.debug("The tool %r failed", call.name, exc_info=True)
            problem = f"{call.name} failed: {type(error).__name__}: {error}"
        text = capped(problem, self._max_result_chars)
        return ToolResult(call.id, call.name, text, is_error=True, refused=refused)

    async def _run(self, call: ToolCall, caller: Caller) -> ToolResult:
        # jsonschema is slow to import, and most turns call no tool.
        from coterie.tools.arguments import checked_arguments

        index, _ = await asyncio.to_thread(self._index)
        if call.name not in index:
            raise _unknown(call.name, index)
        spec, source = index[call.name]
        call = replace(call, arguments=checked_arguments(spec, call.arguments))
        if caller.confirmation:
            await asyncio.shield(caller.confirmation)
        await self.approvals.require(spec, call, caller)
        seconds = spec.deadline_s or self._deadline_s
        try:
            async with asyncio.timeout(seconds) as deadline:
                value = await source.call(spec.name, call.arguments)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ToolError(f"{spec.name} gave no answer within {seconds:g} s.") from None
        text, data = await asyncio.to_thread(shaped, value, spec)
        return ToolResult(call.id, call.name, capped(text, self._max_result_chars), data=data)

    def _index(self) -> tuple[_Index, list[Problem]]:
        index: _Index = {}
        clashes = []
        for source in self._sources:
            for spec in source.specs():
                first = index.setdefault(spec.name, (spec, source))[0]
                if first is not spec:
                    owner = f"The one from {first.origin}" if first.origin else "The built-in one"
                    message = (
                        f"Two tools are named {spec.name!r}. {owner} is used; rename this one."
                    )
                    clashes.append(Problem(spec.origin, message))
        return index, clashes


def _means(name: str, spec: ToolSpec) -> bool:
    if name == CONNECTED:
        return bool(spec.origin)
    if "*" in name:
        return fnmatchcase(spec.name, name)
    return spec.name == name or spec.name.startswith(f"{name}.")


def _unknown(name: str, index: _Index) -> ToolError:
    if close := difflib.get_close_matches(name.lower(), index):
        way_out = f"Did you mean {' or '.join(close)}?"
    elif len(index) > _NAMES_LISTED:
        way_out = "`coterie tools list` shows the tools."
    else:
        way_out = f"The tools are: {', '.join(index) or 'none'}."
    return ToolError(f"There is no tool named {name!r}. {way_out}")
