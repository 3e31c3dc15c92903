"""Tracing, joined to the settings. OpenTelemetry is imported only when something asks for it."""

import asyncio
from typing import TYPE_CHECKING

from coterie.runtime.tracing.log import Logged, TraceLog
from coterie.runtime.tracing.settings import collector, export_problem
from coterie.runtime.tracing.spans import UNTRACED, Span

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.runtime.tracing.pipeline import Pipeline


class Traces:
    def __init__(self, app: Coterie) -> None:
        self._app = app
        self._log = TraceLog(app.paths.traces)
        self._log.drop_old()
        self.problem = export_problem()
        self._collector = "" if self.problem else collector()
        self._pipelines: dict[bool, Pipeline] = {}  # By whether it writes the local log.
        self._pipeline(app.settings.tracing.enabled)  # So that the first turn does not wait.

    def begin(self, stage: str, name: str, conversation: str) -> Span:
        settings = self._app.settings.tracing
        if pipeline := self._pipeline(settings.enabled):
            return pipeline.begin(stage, name, conversation, quotes=settings.quotes)
        return UNTRACED

    def read(self, conversation: str | None) -> list[list[Logged]]:
        """Blocks."""
        self._flush()
        return self._log.traces(conversation)

    def forget(self, conversation: str) -> None:
        """Blocks."""
        self._flush()
        self._log.forget(conversation)

    async def aclose(self) -> None:
        while self._pipelines:
            await asyncio.to_thread(self._pipelines.popitem()[1].close)

    def _flush(self) -> None:
        if pipeline := self._pipelines.get(True):
            pipeline.flush_log()

    def _pipeline(self, logs: bool) -> Pipeline | None:
        if (logs or self._collector) and logs not in self._pipelines:
            from coterie.runtime.tracing.pipeline import Pipeline

            self._pipelines[logs] = Pipeline(self._log if logs else None, self._collector)
        return self._pipelines.get(logs)
