"""Where finished spans go. Each exporter runs in a thread of its own, off a turn's path."""

import logging
import threading
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from coterie.runtime.tracing.log import Logged, TraceLog

logger = logging.getLogger(__name__)


class LogExporter(SpanExporter):
    def __init__(self, log: TraceLog) -> None:
        self._log = log
        self._tidied_on: date | None = None

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        try:
            self._log.add(map(_logged, spans))
        except OSError as error:
            logger.warning("Spans were not logged: %s", error)
            return SpanExportResult.FAILURE
        if self._tidied_on != (today := date.today()):  # A server runs for months.
            self._tidied_on = today
            self._log.drop_old()
        return SpanExportResult.SUCCESS


class CollectorExporter(SpanExporter):
    """OTLP over HTTP, set up by the standard variables. It is imported at the first export."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._closed = False
        # The latest attempt failed, so the next is not waited for.
        self.failing = threading.Event()

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        return SpanExportResult.FAILURE if self._closed else self._otlp.export(spans)

    def shutdown(self) -> None:
        was_open, self._closed = not self._closed, True
        if was_open and "_otlp" in vars(self):
            self._otlp.shutdown()

    @cached_property
    def _otlp(self) -> SpanExporter:
        import requests
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        failing = self.failing

        class Session(requests.Session):
            def send(self, *arguments: Any, **options: Any) -> requests.Response:
                response = None
                try:
                    return (response := super().send(*arguments, **options))
                finally:
                    failing.clear() if response is not None and response.ok else failing.set()

        return OTLPSpanExporter(self._address, session=Session())


def _logged(span: ReadableSpan) -> Logged:
    assert span.context
    return Logged(
        span.name,
        f"{span.context.trace_id:032x}",
        f"{span.context.span_id:016x}",
        f"{span.parent.span_id:016x}" if span.parent else None,
        span.start_time or 0,
        span.end_time or 0,
        dict(span.attributes or {}),
    )
