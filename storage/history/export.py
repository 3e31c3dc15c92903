"""Chats as JSON for programs, and as Markdown for people."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import assert_never

from coterie.storage.history.records import encode
from coterie.storage.history.store import ChatStore, UnknownChatError
from coterie.storage.history.tree import MessageTree
from coterie.storage.messages import (
    Attachment,
    Chat,
    MemberWork,
    Message,
    Part,
    Spoken,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
)

_UNFINISHED = {"streaming": "Unfinished", "stopped": "Stopped", "failed": "Failed"}


def to_json(store: ChatStore, chat_ids: Sequence[str] | None = None) -> str:
    """An array of chats. `messages` is the branch in view and `other_versions` is the rest."""
    chats = []
    for chat, messages, branch in _read(store, chat_ids):
        in_view = {message.id for message in branch}
        chats.append(
            {
                "id": chat.id,
                "title": chat.title,
                "created_at": _timestamp(chat.created_at),
                "updated_at": _timestamp(chat.updated_at),
                "messages": [_exported(each) for each in branch],
                "other_versions": [_exported(each) for each in messages if each.id not in in_view],
            }
        )
    # JSON may hold these raw, but a terminal would obey them.
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", encode(chats, indent=2))


def to_markdown(store: ChatStore, chat_ids: Sequence[str] | None = None) -> str:
    """The branch in view of each chat, with its thinking and tool use."""
    blocks = []
    for chat, _, branch in _read(store, chat_ids):
        blocks.append(f"# {_literal(chat.title)}")
        for message in branch:
            author = "You" if message.role == "user" else message.agent or "Assistant"
            blocks += [f"## {_literal(author)}", *map(_block, message.parts)]
            if label := _UNFINISHED.get(message.status):
                blocks.append(f"**{label}.** {_literal(message.error or '')}".rstrip())
    return "\n\n".join(blocks).encode(errors="replace").decode()


def _read(
    store: ChatStore, chat_ids: Sequence[str] | None
) -> Iterator[tuple[Chat, list[Message], list[Message]]]:
    for chat in store.chats() if chat_ids is None else map(store.chat, chat_ids):
        try:
            messages = store.messages(chat.id)
        except UnknownChatError:  # Deleted by another process just now.
            continue
        yield chat, messages, MessageTree(messages).branch(chat.head)


def _exported(message: Message) -> dict[str, object]:
    return {
        "role": message.role,
        "text": message.text,
        "agent": message.agent,
        "id": message.id,
        "parent_id": message.parent_id,
        "created_at": _timestamp(message.created_at),
        "status": message.status,
        "error": message.error,
        "model": message.model,
        "route": message.route,
        "usage": message.usage,
        "sent_to": message.sent_to,
        "parts": message.parts,
    }


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _block(part: Part) -> str:
    match part:
        case Text():
            return _with_code_closed(part.text)
        case Thinking():
            return "\n".join(f"> {line}" for line in ["**Thinking**", "", *part.text.splitlines()])
        case ToolCall():
            arguments = _fenced(encode(part.arguments, indent=2), "json")
            return f"**Call to {_literal(part.name)}**\n\n{arguments}"
        case ToolResult():
            outcome = "Error" if part.is_error else "Result"
            return f"**{outcome} from {_literal(part.name)}**\n\n{_fenced(part.text, 'text')}"
        case Attachment():
            return f"**Attached** {_literal(part.path)}"
        case Spoken():
            return "**Spoken**"
        case MemberWork():
            heading = f"**{_literal(part.agent)} was asked:** {_literal(part.request)}"
            work = "\n\n".join([heading, *map(_block, part.parts), _literal(part.error or "")])
            return "\n".join(f"> {line}" for line in work.rstrip().splitlines())
        case _:
            assert_never(part)


def _with_code_closed(text: str) -> str:
    """A reply that stopped inside a code block would turn the rest of the file into code."""
    opening = ""
    for fence, rest in re.findall(r"^(`{3,}(?!.*`)|~{3,})(.*)", text, re.MULTILINE):
        if not opening:
            opening = fence
        elif fence.startswith(opening) and not rest.strip():
            opening = ""
    return f"{text}\n{opening}" if opening else text


def _fenced(text: str, language: str) -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}{language}\n{text}\n{fence}"


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~]", r"\\\g<0>", " ".join(text.split()))
