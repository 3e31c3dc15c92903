from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.agents.context import first_kept
from coterie.runtime.agents.seam import Exchange
from coterie.runtime.agents.thread import agent_thread
from coterie.storage.messages import Message, Text, Thinking, ToolCall, ToolResult

sizes = st.lists(st.integers(1, 120), min_size=1, max_size=60)


def said(text, agent, *parts):
    parts = tuple(Text(part) if isinstance(part, str) else part for part in parts)
    return Exchange(text, Message("c", None, "assistant", parts, agent=agent))


def seen_by(agent, past, text):
    return [message for block in agent_thread(agent, past, text) for message in block]


def test_an_agent_knows_what_the_user_told_another_but_not_its_reply():
    past = [said("My name is Ana.", "general", "A long greeting.")]
    [message] = seen_by("writer", past, "Write a poem with my name")
    assert "My name is Ana." in message.text
    assert "greeting" not in message.text


def test_a_gatherer_reads_what_others_were_told_but_not_what_they_were_asked():
    texts = "Hi, I live in Leeds.", "Why is the sea blue?", "Who is Ada?", "Where is Porto?"
    past = [said(text, "general", "A reply.") for text in texts]

    def seen(text):
        thread = str(agent_thread("weather", past, text, only_news=True))
        return [earlier in thread for earlier in texts]

    assert seen("What is the weather?") == [True, False, False, False]
    assert seen("What is the weather there?") == [True, False, True, True]


def test_of_the_turns_that_code_answered_in_a_row_only_the_last_is_read():
    call = ToolCall("calculate", {})
    sums = [f"What is {n} + 1?" for n in range(3)]
    past = [said(text, "a", call, ToolResult(call.id, "calculate", "2"), "2") for text in sums]
    thread = str(agent_thread("a", past, "What is the tip on ten?", only_news=True))
    assert [text in thread for text in sums] == [False, False, True]


def test_a_message_that_points_back_gets_the_other_agents_reply():
    past = [said("Why is the sky blue?", "general", "Scattering.\n\nSource: sky.txt")]
    for text in ("Turn that into a poem", "把它写成一首诗", "En français, merci"):
        assert [m.text for m in seen_by("writer", past, text)][1:] == ["Scattering.", text]


def test_thinking_and_calls_cut_short_are_left_out():
    done, cut = ToolCall("calculate", {"n": 1}), ToolCall("calculate", {"n": 2})
    result = ToolResult(done.id, "calculate", "1")
    past = [said("Sum?", "a", Thinking("hm"), done, result, "It is 1.", cut)]
    messages = seen_by("a", past, "Thanks")
    assert [(m.role, m.text, m.tool_calls) for m in messages[1:4]] == [
        ("assistant", "", (done,)),
        ("tool", "1", ()),
        ("assistant", "It is 1.", ()),
    ]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["Fix it", "Who is Ada?"]))))
def test_an_agents_prompt_only_ever_grows(turns):
    past, before = [], {"a": [], "b": []}
    for agent, text in turns:
        now = seen_by(agent, past, text)
        assert now[: len(before[agent])] == before[agent]
        before[agent] = now
        past.append(said(text, agent, "Done."))


@given(sizes, st.integers(1, 400))
def test_what_is_kept_fits_and_never_comes_back(sizes, budget):
    start = first_kept(sizes, budget)
    assert sum(sizes[start:]) <= budget or start == len(sizes) - 1
    assert first_kept(sizes[:-1], budget) <= start < len(sizes)


def test_old_turns_are_dropped_in_large_steps():
    starts = {first_kept([50] * count, 2000) for count in range(1, 201)}
    assert len(starts) <= 10


def test_try_again_sees_the_whole_message_that_got_no_reply():
    paste = "Proofread: " + "word " * 400
    [message] = seen_by("writer", [said(paste, "writer")], "Try again")
    assert message.text == f"{paste}\n\nTry again"
