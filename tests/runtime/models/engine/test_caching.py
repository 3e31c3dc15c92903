import stat
from dataclasses import replace

from coterie.runtime.models.seam import Priority
from tests.support.engine import LONG_INSTRUCTIONS, request, story

POET = "You are a poet of the northern moors. Reply in two rhyming lines, and never in prose."


async def test_agents_taking_turns_evaluate_only_what_is_new(rig):
    threads = {LONG_INSTRUCTIONS: [], POET: []}
    for turn in range(3):
        for system, thread in threads.items():
            thread.append("Go on.")
            reply = await rig.ask(request(*thread, system=system, chat_id="c"))
            thread.append(reply.text)
            assert turn == 0 or reply.evaluated <= 16


async def test_a_cached_prompt_gives_the_same_reply_as_a_fresh_one(open_rig):
    question = request("What is the capital of Spain?", system=LONG_INSTRUCTIONS)
    async with open_rig(prompt_cache_gb=0) as rig:
        fresh = await rig.ask(question)
    async with open_rig(prompt_cache_gb=0) as rig:
        await rig.ask(request(story("cat", 6), system=LONG_INSTRUCTIONS))
        cached = await rig.ask(question)
    assert cached.usage.cached_tokens > 30
    assert cached.text == fresh.text


async def test_a_prepared_draft_leaves_nothing_to_evaluate(rig):
    for draft in ("What is", "What is the capitol", "What is the capital of"):
        await rig.job().prefill(request(draft, priority=Priority.DRAFT), unfinished=True)
    message = request("What is the capital of France?")
    await rig.job().prefill(replace(message, priority=Priority.DRAFT), unfinished=False)
    reply = await rig.ask(message)
    assert reply.evaluated == 0
    assert "Paris" in reply.text
    evaluated = sum(len(chunk.tokens) for step in rig.steps for chunk in step)
    assert evaluated <= reply.usage.prompt_tokens + reply.usage.output_tokens + 2


async def test_a_fixed_prefix_and_the_chat_in_use_are_warm_after_a_restart(open_rig, tmp_path):
    first = [story("fox", 5)]
    async with open_rig() as rig:
        first.append((await rig.ask(request(*first, system=LONG_INSTRUCTIONS, chat_id="c"))).text)
    assert all(stat.S_IMODE(path.stat().st_mode) == 0o700 for path in tmp_path.glob("prompts"))
    async with open_rig() as rig:
        new_chat = await rig.ask(request("Hello", system=LONG_INSTRUCTIONS, chat_id="d"))
        same_chat = await rig.ask(request(*first, "Go on.", system=LONG_INSTRUCTIONS, chat_id="c"))
    assert new_chat.evaluated <= 8
    assert same_chat.evaluated <= 16


async def test_saved_prompts_are_not_used_under_other_settings(open_rig):
    for context_length in (1024, 2048):
        async with open_rig(context_length=context_length) as rig:
            assert (await rig.ask(request("Hi", system=POET))).usage.cached_tokens == 0


async def test_a_damaged_saved_prompt_is_evaluated_again(open_rig, tmp_path):
    async with open_rig() as rig:
        before = await rig.ask(request("Hi", system=LONG_INSTRUCTIONS))
    [saved] = (tmp_path / "prompts").iterdir()
    whole = saved.read_bytes()
    saved.write_bytes(whole[: len(whole) // 2])
    async with open_rig() as rig:
        after = await rig.ask(request("Hi", system=LONG_INSTRUCTIONS))
    assert (after.text, after.usage.cached_tokens) == (before.text, 0)
    assert saved.stat().st_size == len(whole)


async def test_saved_prompts_stay_within_their_bound(open_rig, tmp_path):
    async with open_rig(prompt_cache_gb=0.002) as rig:
        for number in range(5):
            await rig.ask(request("Hi", system=f"{number}. {LONG_INSTRUCTIONS}", max_tokens=1))
    assert 0 < sum(path.stat().st_size for path in (tmp_path / "prompts").iterdir()) <= 2e6


async def test_an_unsent_draft_never_reaches_the_disk(open_rig):
    draft = request(story("owl", 5), system=POET, chat_id="c", priority=Priority.DRAFT)
    async with open_rig() as rig:
        await rig.job().prefill(draft, unfinished=True)
        fixed = rig.model.vocabulary.fixed_length(draft, rig.model.vocabulary.prompt(draft))
    async with open_rig() as rig:
        assert (await rig.ask(draft)).usage.cached_tokens == fixed


async def test_a_forgotten_chat_leaves_memory_and_disk(open_rig):
    secret = request(story("spy", 5), system=POET, chat_id="c")
    async with open_rig() as rig:
        cold = await rig.ask(secret)
    async with open_rig() as rig:
        assert (await rig.ask(secret)).evaluated == 1
        await rig.pool.forget("c")
        await rig.job().prefill(secret, unfinished=False)  # Another front end may not know yet.
    async with open_rig() as rig:
        assert (await rig.ask(secret)).evaluated > cold.evaluated / 2


async def test_a_chat_pushed_out_of_memory_comes_back_from_disk(open_rig):
    chats = {name: [story(name, 22)] for name in ("ant", "bee", "cod", "doe", "eel")}
    async with open_rig(context_length=512) as rig:
        for name, thread in chats.items():
            thread.append((await rig.ask(request(*thread, chat_id=name))).text)
        reply = await rig.ask(request(*chats["ant"], "Go on.", chat_id="ant"))
    assert reply.usage.prompt_tokens > 256
    assert reply.evaluated <= 16


async def test_turns_that_follow_dropped_ones_are_not_evaluated_again(rig):
    old = [story("dog", 10), "I see."]
    kept = [story("elk", 5) + " The password is tangerine.", "I will remember that."]
    await rig.ask(request(*old, *kept, "Thanks.", system=LONG_INSTRUCTIONS, chat_id="c"))
    question = request(
        *kept, "What is the password?", system=LONG_INSTRUCTIONS, chat_id="c", max_tokens=20
    )
    reply = await rig.ask(replace(question, trimmed=True))
    assert reply.evaluated <= 14
    assert "tangerine" in reply.text


async def test_a_sequence_that_slid_past_its_start_is_not_rewound(rig):
    await rig.ask(request(story("yak", 8), system=POET))
    rig.model.native.window = 32
    [slot] = [slot for slot in rig.model.slots._slots if slot.tokens]
    rig.model.native.remove(slot.id, 0, len(slot.tokens) - 32)
    rig.model.slots._snapshots.usable_by = lambda chat_id: []
    assert (await rig.ask(request("Hello", system=POET))).usage.cached_tokens == 0


async def test_a_model_that_cannot_rewind_only_extends_what_it_holds(rig):
    rig.model.native.rewindable = rig.model.native.shiftable = rig.model.native.abortable = False
    await rig.job().prefill(request("What is the", system=POET), unfinished=True)
    prepared = sum(len(chunk.tokens) for step in rig.steps for chunk in step)
    for ending in ("capital of France?", "tallest tree?"):
        reply = await rig.ask(request(f"What is the {ending}", system=POET))
        assert reply.usage.cached_tokens == prepared
