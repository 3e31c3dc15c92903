"""The way to a server at a URL: streamable HTTP, or the older SSE."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import MCPError
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from coterie.tools.mcp.channel import MAX_MESSAGE_BYTES, Channel, described
from coterie.tools.mcp.entry import Entry
from coterie.tools.mcp.oauth import Account, oauth_problem
from coterie.tools.mcp.status import Failure
from coterie.tools.mcp.variables import fill
from coterie.tools.outbound import is_loopback
from coterie.tools.seam import ToolError
from coterie.tools.secrets import Secrets

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[ -~\t]*", re.ASCII)
_WRONG_TRANSPORT = (400, 404, 405)  # The specification's signs of a server that has only SSE.
_ADVICE = {
    401: 'Check the key in its "headers".',
    403: "Check that your key or account may use it.",
    404: 'Check its "url".',
    405: 'Check its "url" and "type".',
}


class RemoteChannel(Channel):
    """The SDK follows no redirect that leaves the server's origin, so headers never do."""

    start_s = 20.0

    def __init__(
        self, entry: Entry, accounts: Path, secrets: Secrets, hang_up: Callable[[], None]
    ) -> None:
        """Blocks."""
        self.transport = entry.transport
        self.mode = "legacy" if self.transport == "sse" else "auto"
        self.challenge: Challenge | None = None
        self._may_be_sse = entry.type is None
        self._url = _checked_url(fill(entry.url, secrets).strip())
        self._host = httpx2.URL(self._url).netloc.decode()
        self._headers = {name: _header(name, text, secrets) for name, text in entry.headers.items()}
        self._secrets = secrets
        self._hang_up = hang_up
        self._refusal: httpx2.Response | None = None
        has_key = "authorization" in httpx2.Headers(self._headers) or httpx2.URL(self._url).userinfo
        self.account = (
            None if has_key else Account(self._url, entry.oauth, accounts, secrets, self._bare)
        )

    @asynccontextmanager
    async def open(self) -> AsyncIterator[tuple[Any, Any]]:
        self._refusal = None
        client = self._bare()
        client.headers.update(self._headers)
        client.event_hooks = {"request": [self._hide_token], "response": [self._inspect]}
        if self.account:
            client.auth = await self.account.auth()
        if self.transport == "sse":
            async with sse_client(
                self._url,
                httpx_client_factory=lambda *_, **__: client,
                max_sse_event_size=MAX_MESSAGE_BYTES,
            ) as streams:
                yield streams
            return
        async with (
            client,
            streamable_http_client(
                self._url,
                http_client=client,
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def try_another_way(self, error: BaseException) -> bool:
        if self._may_be_sse and self._refusal and self._refusal.status_code in _WRONG_TRANSPORT:
            self.transport, self.mode, self._may_be_sse = "sse", "legacy", False
            return True
        return False

    def lost_session(self) -> bool:
        if self._refusal is None or self._refusal.status_code not in _WRONG_TRANSPORT:
            return False
        return self.transport == "sse" or MCP_SESSION_ID in self._refusal.request.headers

    def explain(self, error: BaseException | None) -> Failure:
        if isinstance(error, AuthorizationRequiredError):
            self.challenge = error.challenge
            more = " again, to allow more" if error.reason == "insufficient_scope" else ""
            return Failure(
                f"It needs you to sign in{more}, on the Tools page.", "", "needs_sign_in"
            )
        if isinstance(error, OAuthError):
            return Failure(oauth_problem(error))
        if isinstance(error, ConnectionClosedError):
            error = error.__cause__
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            cause = str(error) or "no answer"
            advice = 'Check the network and its "url".'
            return Failure(f"Could not connect to {self._host} ({cause}). {advice}")
        if self._refusal is not None:
            said = error.message if isinstance(error, MCPError) else ""
            return Failure(self._refused(self._refusal), said)
        if isinstance(error, httpx2.HTTPError):
            cause = str(error).rstrip(".") or type(error).__name__
            return Failure(f"{self._host} gave no usable answer: {cause}.")
        return Failure(described(error))

    def _refused(self, response: httpx2.Response) -> str:
        if response.has_redirect_location:
            target = response.url.join(response.headers["location"])
            return (
                f"{self._host} redirected to {target.scheme}://{target.netloc.decode()}"
                f'{target.path}, which was not followed. If you trust it, make it the "url".'
            )
        status = f"{response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
        advice = _ADVICE.get(response.status_code, "Try again later.")
        return f"{self._host} answered HTTP {status.strip()}. {advice}"

    def _bare(self) -> httpx2.AsyncClient:
        # The connection keeps the deadlines. A proxy has no business with this machine.
        local = is_loopback(self._url)
        return httpx2.AsyncClient(timeout=httpx2.Timeout(15, read=None), trust_env=not local)

    async def _hide_token(self, request: httpx2.Request) -> None:
        self._secrets.add_if_secret("authorization", request.headers.get("authorization", ""))

    async def _inspect(self, response: httpx2.Response) -> None:
        if "text/event-stream" not in response.headers.get("content-type", "").lower():
            response.stream = _Bounded(response)
            response.headers.pop("content-encoding", None)
        posted = response.request.method == "POST"
        if posted or self.transport == "sse":
            self._refusal = None if response.is_success else response
        signing_in = self.account and Challenge.from_response(response, self._url)
        if self.transport == "sse" and posted and response.is_error and not signing_in:
            self._hang_up()  # The SDK would leave the request waiting for ever.


class _Bounded(httpx2.AsyncByteStream):
    """A response's body, unpacked first so that its real size counts."""

    def __init__(self, response: httpx2.Response) -> None:
        self._packed = httpx2.Response(
            200, headers=response.headers, stream=response.stream, request=response.request
        )

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._packed.aiter_bytes():
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                raise httpx2.ReadError(f"it is larger than {MAX_MESSAGE_BYTES // 10**6} MB")
            yield chunk

    async def aclose(self) -> None:
        await self._packed.aclose()


def _checked_url(text: str) -> str:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError('Its "url" must be a web address that starts with https:// or http://.')
    return text


def _header(name: str, template: str, secrets: Secrets) -> str:
    value = fill(template, secrets).strip()
    if not _HEADER.fullmatch(f"{name}:{value}"):
        raise ToolError(f"Its header {name!r} must be one line of ASCII text.")
    return value
