"""The OpenAI-compatible API, as an ASGI application."""

import asyncio
import json
import logging
from contextlib import aclosing, suppress
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from coterie.app.servers.answers import Answers
from coterie.app.servers.guard import admit, read_body
from coterie.app.servers.replies import Reply
from coterie.app.servers.wire import ApiError, Completion
from coterie.app.wiring import Coterie
from coterie.runtime.models.remote.faults import RemoteError
from coterie.runtime.models.seam import ContextOverflowError
from coterie.storage.errors import CoterieError, describe_failure

logger = logging.getLogger(__name__)

MAX_REQUESTS = 32  # Running and waiting together.
_HEADERS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "2"}}
# OpenAI's clients would send it again, and an agent's tools may have run.
_FINAL = {"x-should-retry": "false"}


class Api:
    def __init__(self, app: Coterie, key: str) -> None:
        self._answers, self._key = Answers(app), key
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            admit(request, self._key)
            with suppress(ClientDisconnect):
                await self._route(request, send)
        except Exception as cause:
            error = _as_api_error(cause)
            headers = _HEADERS.get(error.status, _FINAL)
            await _json(error.body, error.status, headers)(scope, receive, send)

    async def _route(self, request: Request, send: Send) -> None:
        match request.method, request.scope["path"].strip("/").removeprefix("v1/").split("/"):
            case "POST", ["chat", "completions"]:
                if self._requests >= MAX_REQUESTS:
                    raise ApiError(
                        429, f"{MAX_REQUESTS} requests are waiting.", "rate_limit_exceeded"
                    )
                self._requests += 1
                try:
                    await self._complete(request, send)
                finally:
                    self._requests -= 1
            case "GET", ["models", *wanted]:
                names = await asyncio.to_thread(self._answers.models)
                if wanted and "/".join(wanted) not in names:
                    raise ApiError(404, f"The models are {', '.join(names)}.", "model_not_found")
                models = [
                    {"id": name, "object": "model", "created": 0, "owned_by": "coterie"}
                    for name in wanted or names
                ]
                body = models[0] if wanted else {"object": "list", "data": models}
                await _json(body)(request.scope, request.receive, send)
            case _:
                raise ApiError(404, "There are POST /v1/chat/completions and GET /v1/models.")

    async def _complete(self, request: Request, send: Send) -> None:
        completion = await asyncio.to_thread(Completion.read, await read_body(request))
        work = self._stream if completion.stream else self._send_whole
        answering = asyncio.create_task(work(completion, request, send))
        hanging_up = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([answering, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            hanging_up.cancel()
            answering.cancel()
            await asyncio.wait([answering, hanging_up])
        if not answering.cancelled():
            answering.result()

    async def _send_whole(self, completion: Completion, request: Request, send: Send) -> None:
        reply = Reply(completion.model)
        async with aclosing(self._answers.to(completion)) as pieces:
            async for piece in pieces:
                reply.add(piece)
        await _json(reply.whole(), headers=reply.headers)(request.scope, request.receive, send)

    async def _stream(self, completion: Completion, request: Request, send: Send) -> None:
        """The headers wait for the first chunk, so that an early failure gets its status."""
        reply, begun = Reply(completion.model), False

        async def event(data: str, *, more: bool = True) -> None:
            nonlocal begun
            if not begun:
                begun = True
                headers = {"content-type": "text/event-stream", "cache-control": "no-store"}
                pairs = [(k.encode(), v.encode()) for k, v in (headers | reply.headers).items()]
                await send({"type": "http.response.start", "status": 200, "headers": pairs})
            body = f"data: {data}\n\n".encode()
            await send({"type": "http.response.body", "body": body, "more_body": more})

        try:
            async with aclosing(self._answers.to(completion)) as pieces:
                async for piece in pieces:
                    if chunk := reply.add(piece):
                        await event(json.dumps(chunk))
            if completion.stream_options and completion.stream_options.include_usage:
                await event(json.dumps(reply.usage_chunk()))
        except Exception as error:
            if not begun:
                raise
            await event(json.dumps(_as_api_error(error).body))
        await event("[DONE]", more=False)


def _json(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, headers, "application/json")


def _as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, ContextOverflowError):
        return ApiError(400, str(error), "context_length_exceeded")
    if not isinstance(error, CoterieError):
        logger.error("A request failed", exc_info=error)
    return ApiError(502 if isinstance(error, RemoteError) else 500, describe_failure(error))
