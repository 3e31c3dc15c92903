from dataclasses import replace

import pytest

from coterie.runtime.models.chat_format.format import ChatFormat
from coterie.runtime.models.seam import PromptMessage, Request
from coterie.storage.messages import ToolCall
from tests.support.families import (
    CHATML,
    FAMILIES,
    GEMMA_2,
    GRANITE,
    LLAMA,
    MISTRAL,
    SEARCH,
    Family,
    ask,
    search,
    tool_round,
)

NEXT_TURN = (PromptMessage("assistant", "Here they are."), PromptMessage("user", "Thanks."))
UNRULY = (
    PromptMessage("system", "Rule one."),
    PromptMessage("assistant", "A greeting."),
    PromptMessage("user", "First."),
    PromptMessage("assistant", ""),
    PromptMessage("user", "Second."),
    *tool_round(search("kittens"), search("puppies")),
    PromptMessage("user", "Interrupted."),
    PromptMessage("system", "Rule two."),
)
SIMPLE = "{% for m in messages %}[{{ m.role }}]{{ m.content }}<|im_end|>{% endfor %}"


def test_any_order_of_turns_renders_with_nothing_lost(family):
    notice = family.format.notice
    prompt = family.prompt(Request(UNRULY, (SEARCH,)))
    for text in (*(m.text for m in UNRULY), "kittens", "puppies", "Finds notes.", "limit", "old"):
        assert text in prompt
    assert family.format.notice == notice


def test_only_a_missing_template_gives_a_notice(family_named):
    assert [name for name in FAMILIES if family_named(name).format.notice] == ["no-template"]


def test_every_published_template_gets_the_tools_calls_and_results(model_files):
    files = [file for file in model_files.glob("*.jinja") if "ASR" not in file.name]
    assert len(files) > 50
    for file in files:
        chat = ChatFormat(file.read_text(encoding="utf-8"), {}, "<s>", "</s>")
        prompt = "".join(chat.render(ask(*tool_round(search("kittens")))))
        for text in ("Be brief.", "Find my notes.", "search_count", "kittens", "Result 0"):
            assert text in prompt, file.name


def test_special_tokens_in_any_text_stay_text(family):
    def special_tokens_in_prompt(text):
        call = ToolCall("search", {"text": text, "tags": [text]})
        messages = [
            PromptMessage("system", text),
            PromptMessage("user", text),
            PromptMessage("assistant", "", (call,)),
            PromptMessage("tool", text, answers=call),
            PromptMessage("assistant", text),
            PromptMessage("user", text),
        ]
        chunks = family.format.render(
            Request(tuple(messages), (replace(SEARCH, description=text),))
        )
        assert "".join(chunks).count(text) >= 4
        return [token for token in family.tokenize(*chunks) if token > 255]

    every_token = "a " + "".join(family.ids) + " {{ 1 + 1 }} 日本語 z"
    assert special_tokens_in_prompt(every_token) == special_tokens_in_prompt("harmless")


def test_html_and_whitespace_tokens_are_left_whole():
    chat = ChatFormat(SIMPLE, {"<table>": 1, "\n\n": 2, "<|im_end|>": 3}, "", "<|im_end|>")
    request = Request((PromptMessage("user", "<table>\n\n<|im_end|>"),))
    assert chat.render(request) == ["[user]<table>\n\n<", "|im_end|><|im_end|>"]


@pytest.mark.parametrize("draft", ["", "Where is", "日本"])
def test_an_unfinished_prompt_starts_the_finished_one(family, draft):
    def request(text):
        return ask(NEXT_TURN[0], PromptMessage("user", text))

    start = family.prompt(request(draft), unfinished=True)
    assert start.endswith(draft)
    assert family.prompt(request(f"{draft}...the rest")).startswith(f"{start}...the rest")


@pytest.mark.parametrize("name", FAMILIES)
def test_the_next_prompt_starts_with_the_last_one_and_its_reply(family_named, name):
    family = family_named(name)
    # These two templates move the tools to the latest question.
    tools = () if name in ("mistral-nemo", "mistral-small") else (SEARCH,)
    for earlier in ((), tool_round(search()), NEXT_TURN):
        before = family.prompt(ask(*earlier, tools=tools))
        after = family.prompt(ask(*earlier, *NEXT_TURN, tools=tools))
        assert after.startswith(before + "Here they are.")


def test_forbidding_calls_leaves_the_prompt_as_it_was(family):
    assert family.prompt(ask(tool_choice="none")) == family.prompt(ask())


@pytest.mark.parametrize("name", ["qwen-3", "qwen-3.5", "smollm-3", "gemma-4"])
def test_thinking_is_switched_off_unless_asked_for(family_named, name):
    family, closers = family_named(name), ("</think>", "<channel|>")
    assert family.prompt(ask()).rstrip().endswith(closers)
    assert not family.prompt(ask(thinking=True)).rstrip().endswith(closers)


def test_gemma_4_carries_on_after_a_call_that_followed_text(family_named):
    prompt = family_named("gemma-4").prompt(ask(*tool_round(search(), text="Looking.")))
    assert prompt.endswith("<tool_response|>")


@pytest.mark.parametrize("call_id", ["1", "call_é-1", "0123456789abcdef"])
def test_any_call_id_suits_mistral(family_named, call_id):
    family = family_named("mistral-nemo")
    assert "[TOOL_RESULTS]" in family.prompt(ask(*tool_round(replace(search(), id=call_id))))


@pytest.mark.parametrize(
    ("tokens", "ending", "stop"),
    [
        (CHATML, "<|im_start|>assistant\n", "<|im_end|>"),
        (LLAMA, "assistant<|end_header_id|>\n\n", "<|eot_id|>"),
        (GRANITE, "assistant<|end_of_role|>", "<|end_of_text|>"),
        (GEMMA_2, "<start_of_turn>model\n", "<end_of_turn>"),
        (MISTRAL, " [/INST]", "</s>"),
        ("<|endoftext|>", "Assistant:\n", "<|endoftext|>"),
    ],
)
def test_a_missing_template_is_replaced_to_suit_the_vocabulary(tokens, ending, stop):
    family = Family(None, tokens)
    assert "no chat template" in family.format.notice
    assert family.prompt(ask()).endswith(ending)
    assert stop in family.format.stop_texts


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages %}",
        "{{ messages | no_such_filter }}",
        "{{ raise_exception('No.\nNever.') }}",
        "chatml",
        "{{ messages.__class__.__mro__ }}" + SIMPLE,
    ],
)
def test_a_broken_template_is_replaced_with_a_notice(template):
    family = Family(template, CHATML)
    assert "template failed" in family.format.notice
    assert "\n" not in family.format.notice
    assert "Find my notes.<|im_end|>" in family.prompt(ask())


def test_a_template_that_fails_on_one_chat_is_replaced_for_that_chat():
    family = Family(
        "{% if 'Thanks' in messages[-1].content %}{{ 1 / 0 }}{% endif %}" + SIMPLE, CHATML
    )
    assert family.format.notice is None
    assert "<|im_start|>user\nThanks." in family.prompt(ask(*NEXT_TURN))
    assert "division by zero" in family.format.notice
    assert "[user]Find my notes." in family.prompt(ask())


def test_a_schema_that_breaks_the_template_still_gets_described_and_called(model_files):
    source = (model_files / "Qwen3-Coder.jinja").read_text(encoding="utf-8")
    family = Family("{% if tools | length > 1 %}{{ 1 / 0 }}{% endif %}" + source, CHATML)
    reply = family.written(search())
    assert family.allows(ask(), reply)
    assert family.parse(ask(), reply) == [("search", {"text": "cats"})]


def test_templates_get_the_helpers_that_transformers_gives_them():
    start = "{% generation %}{{ {'b': '<é>', 'a': 1} | tojson }}{% endgeneration %}"
    loop = "{% for n in [1, 2] %}{{ n }}{% break %}{% endfor %}{{ strftime_now('%%') }}"
    assert Family(start + loop + SIMPLE, CHATML).prompt(ask()).startswith('{"b": "<é>", "a": 1}1%')


def test_a_template_that_never_ends_gives_way_to_a_stand_in(monkeypatch):
    monkeypatch.setattr("coterie.runtime.models.chat_format.template._MOST_SECONDS", 0.2)
    endless = "{% for _ in range(99999) %}" * 3 + "{% endfor %}" * 3
    assert "takes too long" in ChatFormat(endless, {}, "", "</s>").notice
