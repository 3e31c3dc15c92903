import asyncio
import random
from dataclasses import replace

import numpy as np
import pytest

from coterie.runtime.models.engine import parking
from coterie.runtime.models.engine.native import Chunk, Outcome
from coterie.runtime.models.engine.snapshots import SnapshotFolder
from coterie.runtime.models.seam import Priority
from tests.support.engine import request, story, until


def present(rig):
    native = rig.model.native
    return [n for n in range(native.sequences + 1) if native.length_of(n)]


async def test_only_the_chat_at_work_is_in_the_cache_and_the_others_come_back(rig, tmp_path):
    threads = {
        word: [f"The password is {word}. {story(word, 25)}", "I will remember that."]
        for word in ("tangerine", "walrus")
    }
    for word, thread in threads.items():
        await rig.ask(request(*thread, "Thanks.", chat_id=word, max_tokens=1))
    for word, thread in threads.items():
        reply = await rig.ask(request(*thread, "What is the password?", chat_id=word))
        assert word in reply.text.lower()
        assert reply.evaluated <= 14 < 256 < reply.usage.cached_tokens
        assert len(present(rig)) == 1
    assert all(path.suffix == ".kv" for path in (tmp_path / "prompts").iterdir())


async def test_two_long_threads_of_one_chat_do_not_push_each_other_out(open_rig, tmp_path):
    asked = [request(story(name, 26), chat_id="c", max_tokens=1) for name in ("ant", "bee")]
    async with open_rig(context_length=512) as rig:
        replies = [await rig.ask(each) for each in asked * 3]
        assert len(list(tmp_path.glob("prompts/*.kv"))) == 1  # The fixed prefix.
    assert sum(reply.usage.prompt_tokens for reply in replies[:2]) > 512
    assert [reply.evaluated for reply in replies[2:]] == [0] * 4


async def test_a_disk_that_fills_up_leaves_sequences_in_the_cache(rig, monkeypatch):
    monkeypatch.setattr(SnapshotFolder, "has_room", lambda self, size: False)
    asked = [request(story(name, 8), max_tokens=2) for name in ("ant", "bee")]
    for each in asked:
        await rig.ask(each)
    assert len(present(rig)) == 2
    assert (await rig.ask(asked[0])).evaluated <= 1


async def test_nothing_is_parked_when_the_prompt_cache_is_off(open_rig):
    async with open_rig(prompt_cache_gb=0) as rig:
        for name in ("ant", "bee"):
            await rig.ask(request(story(name, 8), max_tokens=2))
        assert not rig.model.native.plain_attention
        assert len(present(rig)) == 2


@pytest.mark.parametrize("seed", range(3))
async def test_any_order_of_work_gives_the_logits_of_a_fresh_evaluation(
    open_rig, monkeypatch, seed
):
    monkeypatch.setattr(parking, "_SHORTEST_PAGE", 8)
    monkeypatch.setattr(parking, "_PAGES_IN_CONTEXT", 1000)
    draw = random.Random(seed)
    async with open_rig() as rig:
        cache, words = rig.model.cache, rig.model.vocabulary.tokenize(story("fox", 9))
        held = {sequence: [] for sequence in range(4)}

        def step(additions):
            chunks = [Chunk(n, len(held[n]), more, 1) for n, more in additions.items()]
            outcome, logits = cache.process(chunks, abortable=False)
            assert outcome is Outcome.DONE
            for sequence, more in additions.items():
                held[sequence] += more
                assert rig.model.native.length_of(sequence) == len(held[sequence])
            return logits

        for _ in range(60):
            one, other = draw.sample(range(4), 2)
            length = draw.randint(len(held[one]) // 2, len(held[one]))
            match draw.choice(["step", "step", "both", "truncate", "copy"]):
                case "step":
                    step({one: draw.sample(words, draw.randint(1, 12))})
                case "both":
                    step({one: draw.sample(words, 3), other: draw.sample(words, 3)})
                case "truncate":
                    cache.truncate(one, length)
                    del held[one][length:]
                case "copy":
                    cache.truncate(other, 0)
                    cache.copy(one, other, length)
                    held[other] = held[one][:length]
        for sequence in range(4):
            [cached] = step({sequence: words[:1]})[sequence]
            cache.truncate(9, 0)
            held[9] = []
            [fresh] = step({9: held[sequence]})[9]
            assert np.corrcoef(cached, fresh)[0, 1] > 0.995


async def test_versions_written_side_by_side_are_never_written_out(rig, monkeypatch):
    versions = request(f"Retell this: {story('fox', 6)}", priority=Priority.SQUAD, max_tokens=20)
    versions = replace(versions, one_of_many=True)
    await rig.job().prefill(versions, unfinished=False)
    writing = asyncio.gather(*(rig.ask(versions) for _ in range(4)))
    await until(lambda: len(rig.steps[-1]) == 4)
    written, save = [], rig.model.native.save
    monkeypatch.setattr(rig.model.native, "save", lambda *args: written.append(1) or save(*args))
    await rig.ask(request("Hello", max_tokens=1))
    assert not written
    await writing
    await rig.ask(request("Goodbye", max_tokens=1))
    assert len(written) <= 2  # The greeting, and the prompt's last token.
    assert len(present(rig)) == 1
