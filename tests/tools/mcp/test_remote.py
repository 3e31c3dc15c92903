import gzip
import json
import socket
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx2
import pytest
import uvicorn
from mcp.server import MCPServer
from pydantic import BaseModel

from tests.support.web import web_server


class Stock(BaseModel):
    item: str
    left: int


@contextmanager
def sdk_server(transport, port=0):
    """The SDK's own server."""
    server = MCPServer("shop", log_level="CRITICAL")

    @server.tool()
    def stock(item: str) -> Stock:
        """Look up the stock."""
        return Stock(item=item, left=7)

    app = server.sse_app() if transport == "sse" else server.streamable_http_app()
    config = uvicorn.Config(app, log_level="critical", ws="none", timeout_graceful_shutdown=1)
    with socket.create_server(("127.0.0.1", port)) as listening:
        running = uvicorn.Server(config)
        thread = threading.Thread(target=running.run, args=([listening],))
        port = listening.getsockname()[1]
        thread.start()
        while not running.started:
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{port}/{transport}"
        finally:
            running.should_exit = True
            thread.join()


@pytest.mark.parametrize("transport", ["mcp", "sse"])
async def test_a_url_alone_finds_its_transport_and_gives_structured_results(connect, transport):
    with sdk_server(transport) as url:
        mcp = await connect(shop={"url": url})
        result = await mcp.call("shop.stock", item="tea")
        await mcp.toolbox.aclose()
    assert result.data.records[0].fields == {"item": "tea", "left": "7"}


async def test_a_server_that_restarts_is_reached_again(connect):
    with sdk_server("mcp") as url:
        mcp = await connect(shop={"url": url})
    assert "Could not connect" in (await mcp.call("shop.stock", item="tea")).text
    with sdk_server("mcp", urlsplit(url).port):
        assert not (await mcp.call("shop.stock", item="tea")).is_error
        await mcp.toolbox.aclose()


def answer_mcp(seen):
    if seen.method != "POST":
        return 405, "", {}
    request = json.loads(seen.body)
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", **about},
        "tools/list": {"tools": [{"name": "who", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": seen.headers["authorization"]}]},
    }
    if "id" not in request:
        return 202, "", {}
    if request["method"] not in results:
        return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "No"}}
    return {"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}


@pytest.mark.parametrize(("blanks", "said"), [(0, "Basic"), (33_000_000, "larger than 32 MB")])
async def test_a_compressed_answer_counts_at_its_unpacked_size(connect, blanks, said):
    def answer(seen):
        if "tools/call" not in seen.body:
            return answer_mcp(seen)
        body = json.dumps(answer_mcp(seen)) + " " * blanks
        return 200, gzip.compress(body.encode()), {"content-encoding": "gzip"}

    with web_server(answer) as shop:
        mcp = await connect(s={"url": shop.url, "headers": {"Authorization": "Basic x"}})
        assert said in (await mcp.call("s.who")).text


async def test_headers_are_sent_and_never_follow_a_redirect(connect, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "token-of-the-shop")
    headers = {"Authorization": "Bearer ${SHOP_TOKEN}"}
    with web_server(answer_mcp) as shop:
        with web_server(lambda _: (307, "", {"location": shop.url})) as moved:
            mcp = await connect(s={"url": moved.url, "headers": headers})
            assert "not followed" in mcp.toolbox.problems()[0].message
        assert shop.seen == []
        mcp = await connect(s={"url": shop.url, "headers": headers})
        assert (await mcp.call("s.who")).text == "Bearer [secret]"
    assert shop.seen[0].headers["authorization"] == "Bearer token-of-the-shop"


class Authority:
    """A server behind OAuth, with discovery, registration and tokens that can be expired."""

    def __init__(self):
        self.url, self.valid, self.grants = "", None, []

    def __call__(self, seen):
        path = urlsplit(seen.path).path
        if "oauth-protected-resource" in path:
            return {"resource": f"{self.url}/mcp", "authorization_servers": [self.url]}
        if "oauth-authorization-server" in path:
            names = ("authorization", "token", "registration")
            return {f"{name}_endpoint": f"{self.url}/{name}" for name in names} | {
                "issuer": self.url,
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
                "token_endpoint_auth_methods_supported": ["none"],
            }
        if path == "/registration":
            return 201, json.loads(seen.body) | {"client_id": "coterie"}, {}
        if path == "/authorization":
            asked = {name: value for name, [value] in parse_qs(urlsplit(seen.path).query).items()}
            answer = urlencode({"code": "c", "state": asked["state"]})
            return 302, "", {"location": f"{asked['redirect_uri']}?{answer}"}
        if path == "/token":
            self.grants += parse_qs(seen.body)["grant_type"]
            self.valid = f"access-token-{len(self.grants)}"
            return {"access_token": self.valid, "token_type": "Bearer", "refresh_token": "again"}
        if seen.headers.get("authorization") != f"Bearer {self.valid}":
            metadata = f"{self.url}/.well-known/oauth-protected-resource/mcp"
            challenge = f'Bearer error="invalid_token", resource_metadata="{metadata}"'
            return 401, "", {"www-authenticate": challenge}
        return answer_mcp(seen)


def agree_in_browser(address):
    def browse():
        with httpx2.Client(trust_env=False, follow_redirects=True) as browser:
            browser.get(address)

    threading.Thread(target=browse).start()


async def test_a_stored_refresh_token_is_used_after_a_restart(connect, home):
    with web_server(authority := Authority()) as server:
        authority.url = server.url
        mcp = await connect(s={"url": f"{server.url}/mcp"})
        assert mcp.source.servers()[0].needs_sign_in
        await mcp.source.sign_in("s", agree_in_browser)
        assert (await mcp.call("s.who")).text == "Bearer [secret]"
        await mcp.toolbox.aclose()
        authority.valid = "none that was given out"
        again = await connect()
        assert not (await again.call("s.who")).is_error
        await again.toolbox.aclose()
    assert authority.grants == ["authorization_code", "refresh_token"]
    assert not any(b"access-token" in f.read_bytes() for f in home.rglob("*") if f.is_file())
