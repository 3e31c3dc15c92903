"""An HTTP answer as a tool's result, with no secret in it."""

import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from coterie.tools.http.client import Answer
from coterie.tools.http.definition import HttpDefinition
from coterie.tools.seam import ToolError
from coterie.tools.secrets import Secrets

_SHOWN_OF_ERROR = 500
_MEDIA = re.compile(r"image/|audio/|video/|font/|application/(pdf|zip|gzip)")


def result_of(answer: Answer, tool: HttpDefinition, secrets: Secrets) -> Any:
    response = answer.response
    status = f"{response.status_code} {response.reason_phrase}".strip()
    value = secrets.redact(_content(answer))
    if not response.is_success:
        raise ToolError(f"{response.url.host} answered {status}{_start(value, ': ') or '.'}")
    if tool.method == "HEAD":
        names = ("content-type", "content-length", "last-modified")
        told = {name: response.headers[name] for name in names if name in response.headers}
        return secrets.redact({"status": status} | told)
    if value == "":
        return "" if tool.only_reads else secrets.redact(f"Done: the server answered {status}.")
    if tool.curator is None:
        return value
    try:
        return tool.curator.shape(value)
    except ToolError as error:
        raise ToolError(f"{error}{_start(value, ' It starts: ')}") from None


def _content(answer: Answer) -> Any:
    kind = answer.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if _MEDIA.match(kind):
        return f"A file of type {kind}, {len(answer.content):,} bytes, which is not text."
    text = answer.content.decode(answer.response.encoding or "utf-8", "replace")
    text = text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
    if text.startswith(("{", "[")):  # Whatever its type claims: servers label JSON as anything.
        with suppress(ValueError):
            return from_json(text)
    return _page_text(text) if kind == "text/html" and text.startswith("<") else text


def _page_text(page: str) -> str:
    from lxml import etree

    root = etree.fromstring(page.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    if root is None:
        return ""
    etree.strip_elements(root, "script", "style", etree.Comment, with_tail=False)
    return " ".join(" ".join(root.itertext()).split())


def _start(value: Any, lead: str) -> str:
    text = value if isinstance(value, str) else to_json(value).decode()
    start = " ".join(text[: _SHOWN_OF_ERROR * 4].split())[:_SHOWN_OF_ERROR]
    return lead + start if start else ""
