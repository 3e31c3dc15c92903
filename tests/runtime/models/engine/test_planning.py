from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.models.engine.hardware import linux_cores
from coterie.runtime.models.engine.pace import Pace
from coterie.runtime.models.engine.placement import place
from coterie.runtime.models.engine.protocol import ModelSpec
from coterie.runtime.models.engine.reuse import find_reuse
from coterie.runtime.models.engine.settings import EngineSettings
from coterie.storage.errors import CoterieError

GB = 10**9
HEADER = SimpleNamespace(
    layers=31, context_length=131_072, weights_bytes=2 * GB, cache_bytes=lambda n: n * 100_000
)
tokens = st.lists(st.integers(0, 3), max_size=80)


def placed(room, gpu=0, **settings):
    return place(ModelSpec("m", Path("m"), EngineSettings(**settings)), HEADER, room, gpu)


@given(tokens, tokens, tokens, tokens, st.sampled_from([0, 0, 40]), st.booleans())
def test_what_is_reused_is_always_the_start_of_the_prompt(start, old, kept, new, shortest, shift):
    held, prompt = start + old + kept, start + kept + new
    reuse = find_reuse(held, prompt, shortest=shortest, shift=shift)
    resume = reuse.prefix + reuse.dropped
    assert held[: reuse.prefix] + held[resume : resume + reuse.moved] == prompt[: reuse.length]
    assert reuse.length >= len(start) or len(start) < shortest
    assert reuse.length == 0 or reuse.prefix >= shortest
    assert shift or not reuse.moved


def test_short_forecasts_stop_on_a_starved_cpu_and_are_tried_again_later():
    pace = Pace(writing_s=0.08)
    pace.note(4, 9.0)
    pace.note(4, 0.16)
    assert pace.short_forecasts_pay
    for _ in range(3):
        pace.note(4, 0.3)
    assert not pace.short_forecasts_pay
    for _ in range(200):
        pace.note(1, 0.08)
    assert pace.short_forecasts_pay


def test_a_context_too_large_for_memory_is_shortened_with_a_notice():
    placement = placed(6 * GB, context_length=131_072)
    assert placement.context_length == 32_768
    assert "32,768" in placement.notices[0]


def test_a_context_never_exceeds_what_the_model_was_trained_on():
    assert placed(99 * GB, context_length=1_000_000).context_length == 131_072


def test_weights_too_large_for_memory_are_refused():
    with pytest.raises(CoterieError, match="smaller model"):
        placed(2 * GB)


@pytest.mark.parametrize(
    ("gpu", "asked", "layers"), [(0, -1, 0), (0, 20, 0), (8, -1, 32), (2, -1, 12), (8, 5, 5)]
)
def test_as_many_layers_are_offloaded_as_fit_or_are_asked_for(gpu, asked, layers):
    assert placed(16 * GB, gpu * GB, gpu_layers=asked).gpu_layers == layers


@pytest.mark.parametrize(
    ("files", "allowed", "cores"),
    [
        ({}, range(8), 6),
        ({}, [0, 1], 1),
        ({"devices/cpu_core/cpus": "0-3"}, range(8), 2),
        ({"devices/cpu_core/cpus": "0-3"}, [5, 6, 7], 3),
        ({"fs/cgroup/cpu.max": "250000 100000"}, range(8), 3),
        ({"fs/cgroup/cpu.max": "max 100000"}, range(8), 6),
    ],
)
def test_one_thread_runs_on_each_fast_physical_core(tmp_path, files, allowed, cores):
    siblings = ["0-1", "0-1", "2-3", "2-3", "4", "5", "6", "7"]
    topology = "devices/system/cpu/cpu{}/topology/thread_siblings_list"
    for name, text in ({topology.format(n): s for n, s in enumerate(siblings)} | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert linux_cores(tmp_path, list(allowed)) == cores
