import json

import pytest
from markdown_it import MarkdownIt

from coterie.storage.history.export import to_json, to_markdown
from coterie.storage.history.store import UnknownChatError
from coterie.storage.messages import Message, ToolResult
from tests.support.history import add_chat, full_chat


def test_json_has_the_branch_in_view_and_keeps_everything_else(store):
    store.create(*full_chat())
    [chat] = json.loads(to_json(store))
    assert (chat["id"], chat["title"]) == ("marathon", "Café run")
    assert [(each["role"], each["text"], each["agent"]) for each in chat["messages"]] == [
        ("user", "How long is a marathon?", None),
        ("assistant", "About **42.2 km** in 東京.", "maths"),
    ]
    thinking, call, result, _ = chat["messages"][1]["parts"]
    assert thinking == {"type": "thinking", "text": "Kilometres are wanted."}
    assert (call["arguments"]["value"], result["text"]) == (26.2, "42.16 km")
    [earlier] = chat["other_versions"]
    assert (earlier["text"], earlier["parent_id"], earlier["status"]) == ("Roughly", "m1", "failed")
    assert chat["created_at"] == "2023-11-14T22:13:20+00:00"


def test_json_escapes_what_a_file_or_terminal_cannot_take(store):
    odd = "\0\x1b[2J\x9b\x7f\ud800"
    add_chat(store, odd)
    exported = to_json(store)
    assert exported.replace("\n", "").isprintable()
    assert json.loads(exported.encode())[0]["messages"][0]["text"] == odd


def test_only_the_named_chats_are_exported(store):
    first, _, last = (add_chat(store) for _ in range(3))
    exported = json.loads(to_json(store, [first.id, last.id]))
    assert [chat["id"] for chat in exported] == [first.id, last.id]
    assert to_json(store, []) == "[]"
    with pytest.raises(UnknownChatError):
        to_markdown(store, ["missing"])


def test_markdown_shows_who_said_and_did_what(store):
    store.create(*full_chat())
    exported = to_markdown(store)
    assert exported.startswith("# Café run\n\n## You\n\nHow long is a marathon?\n\n## maths\n\n")
    for piece in ("> Kilometres are wanted.", "**Call to convert**", '"value": 26.2', "42.16 km"):
        assert piece in exported
    assert "Roughly" not in exported
    store.set_head("marathon", "m2")
    assert to_markdown(store).endswith("Roughly\n\n**Failed.** The engine died.")


def test_titles_results_and_open_code_cannot_break_the_markdown(store):
    chat = add_chat(store, "Code \ud800?", "```python\nprint(", title="<b>*A*</b>\n# B")
    result = ToolResult("call", "read", "```\n# Not a heading")
    store.append(Message(chat.id, chat.head, "assistant", (result,), "reader"))
    html = MarkdownIt().render(to_markdown(store).encode().decode())
    assert "<h1>&lt;b&gt;*A*&lt;/b&gt; # B</h1>" in html
    assert "<h2>reader</h2>" in html
    assert html.count("<h1>") == 1


def test_json_says_where_a_turn_was_sent(store):
    chat = add_chat(store, "Hello")
    store.append(Message(chat.id, chat.head, "assistant", sent_to=("api.example",)))
    assert json.loads(to_json(store))[0]["messages"][-1]["sent_to"] == ["api.example"]
