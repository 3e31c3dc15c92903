import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import psutil
import pytest
from llama_cpp import Llama

from coterie.runtime.models.library import PullCancelled
from coterie.storage.errors import CoterieError
from tests.support import checkpoints
from tests.support.checkpoints import expected_logits, random_weights, write_checkpoint
from tests.support.model_files import ignore

pytest_plugins = ["tests.support.hub"]

LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 64,
}


def llama_3_stretch(wavelength):
    unscaled_share = min(max((64 / wavelength - 1) / (4 - 1), 0), 1)
    return 1 / (unscaled_share + (1 - unscaled_share) / 8)


def load(path):
    return closing(Llama(str(path), n_ctx=256, n_threads=1, logits_all=True, verbose=False))


def leftovers(library):
    return [p.name for p in library.folder.rglob("*") if p.is_file() and p.suffix != ".lock"]


def converters(process):
    return [child for child in process.children() if "gguf_import" in " ".join(child.cmdline())]


@pytest.mark.parametrize(
    ("weights", "options", "stretch"),
    [
        ({"tied": True}, {"shards": 3}, lambda _: 1),
        ({}, {"dtype": "F16", "rope_scaling": LLAMA_3}, llama_3_stretch),
        (
            {"biases": True},
            {"dtype": "F32", "rope_parameters": {"rope_type": "linear", "factor": 4}},
            lambda _: 4,
        ),
    ],
    ids=["tied sharded bf16", "llama3 rope f16", "biases linear rope f32"],
)
def test_llama_cpp_computes_what_the_checkpoint_means(
    empty_library, tmp_path, weights, options, stretch
):
    weights = random_weights(**weights)
    folder = write_checkpoint(tmp_path / "Мій Llama", weights, **options)
    entry = empty_library.add(str(folder), ignore)
    tokens = list(range(10, 250, 3))
    with load(entry.path) as model:
        model.eval(tokens)
        expected = expected_logits(weights, tokens, stretch)
        error = np.linalg.norm(model.scores[: len(tokens)] - expected) / np.linalg.norm(expected)
    assert error < 0.08  # Eight-bit weights cost about 0.04; a wrong layout or scaling, over 0.5.
    assert (entry.name, entry.origin) == ("мій-llama", "imported")
    assert (folder / "config.json").exists()


@pytest.mark.parametrize(
    ("tokenizer", "pieces"),
    [
        (checkpoints.byte_level_tokenizer(), ["t", "he", "Ġthe", "Ġ", "7777", "Ã", "©"]),
        (
            checkpoints.sentencepiece_tokenizer(),
            ["▁the", "▁the", "▁", *["<0x37>"] * 4, "<0xC3>", "<0xA9>"],
        ),
    ],
    ids=["byte level", "sentencepiece"],
)
def test_the_tokenizer_and_template_carry_over(empty_library, tmp_path, tokenizer, pieces):
    folder = write_checkpoint(tmp_path / "m", tokenizer=tokenizer)
    with load(empty_library.add(str(folder), ignore).path) as model:
        tokens = model.tokenize("the the 7777é</s>".encode(), special=True)
        assert tokens == [*map(tokenizer["model"]["vocab"].get, pieces), model.token_eos()]
        assert model.metadata["tokenizer.chat_template"] == checkpoints.TEMPLATE


def test_the_real_model_knows_what_it_knew(tiny_gguf):
    with load(tiny_gguf) as model:
        assert model.metadata["tokenizer.ggml.pre"] == "smollm"
        reply = model("The capital of France is", max_tokens=2, temperature=0)
    assert "Paris" in reply["choices"][0]["text"]


def test_a_hub_checkpoint_leaves_only_the_model_behind(empty_library, hub, tmp_path):
    hub.publish("o/Tiny", write_checkpoint(tmp_path / "m", shards=2))
    entry = empty_library.add("o/Tiny", ignore)
    assert sorted(leftovers(empty_library)) == ["coterie.json", "tiny.gguf"]
    assert empty_library.resolve("o/tiny").path == entry.path


def test_another_architecture_is_refused_before_its_weights_are_fetched(
    empty_library, hub, tmp_path
):
    hub.publish("o/r", write_checkpoint(tmp_path / "m", model_type="gemma3"))
    with pytest.raises(CoterieError, match="'gemma3', not Llama"):
        empty_library.add("o/r", ignore)
    assert not any("safetensors" in file for file, _ in hub.downloads)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rope_scaling": {"type": "yarn"}}, "rope_type to 'yarn'"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"hidden_size": "wide"}, "missing or wrong setting"),
        ({"hidden_size": float("inf")}, "missing or wrong setting"),
        ({"num_hidden_layers": 10**12}, "no tensor model.layers.2"),
        ({"num_hidden_layers": 3}, "no tensor model.layers.2"),
        ({"num_hidden_layers": 1}, "no tensor like model.layers.1"),
        ({"num_key_value_heads": 4}, "has shape"),
        ({"weights": {name: w * 1e6 for name, w in random_weights().items()}}, "cannot hold"),
        (
            {
                "tokenizer": checkpoints.byte_level_tokenizer()
                | {"normalizer": {"type": "Lowercase"}}
            },
            "cannot split text",
        ),
        ({"tokenizer": {"model": {"type": "Unigram"}}}, "Unigram, not BPE"),
        ({"tokenizer": {"version": "1.0"}}, "tokenizer files are damaged"),
    ],
)
def test_what_would_convert_wrongly_is_refused(empty_library, tmp_path, options, message):
    with pytest.raises(CoterieError, match=message):
        empty_library.add(str(write_checkpoint(tmp_path / "m", **options)), ignore)
    assert not leftovers(empty_library)


def test_truncated_weights_are_named(empty_library, tmp_path):
    file = write_checkpoint(tmp_path / "m") / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(CoterieError, match=r"model\.safetensors is truncated"):
        empty_library.add(str(file), ignore)


def test_json_saved_on_windows_converts_too(empty_library, tmp_path):
    folder = write_checkpoint(tmp_path / "m")
    clean = empty_library.add(str(folder), ignore).path.read_bytes()
    for file in folder.glob("*.json"):
        file.write_text(file.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    assert empty_library.add(str(folder), ignore).path.read_bytes() == clean


def test_a_cancelled_conversion_keeps_the_download(empty_library, hub, tmp_path):
    hub.publish("o/r", write_checkpoint(tmp_path / "m"))
    cancel = threading.Event()
    with pytest.raises(PullCancelled):
        empty_library.add(
            "o/r", lambda p: "Convert" in p.activity and p.done and cancel.set(), cancel
        )
    assert not converters(psutil.Process())
    assert not list(empty_library.folder.rglob("*.gguf"))
    hub.downloads.clear()
    assert empty_library.add("o/r", ignore).installed
    assert not hub.downloads


def test_the_converter_stops_when_its_parent_is_gone(tmp_path):
    command = [sys.executable, "-P", "-m", "coterie.runtime.models.gguf_import"]
    output = tmp_path / "m.gguf"
    # A killed parent leaves the child with its standard input at an end.
    child = subprocess.run([*command, write_checkpoint(tmp_path / "m"), output], input=b"")
    assert child.returncode == 1
    assert not output.exists()
