"""A Whisper checkpoint in safetensors to CTranslate2's format, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from coterie.storage.errors import CoterieError
from coterie.storage.models.progress import Job

_TIMESTAMP_STEP_S = 0.02


def convert(checkpoint: Path, folder: Path, job: Job) -> list[Path]:
    """Write the model into `folder`, in half precision, and return its files."""
    try:
        config = json.loads((checkpoint / "config.json").read_bytes())
        generation = json.loads((checkpoint / "generation_config.json").read_bytes())
        spec = WhisperSpec(
            config["encoder_layers"],
            config["encoder_attention_heads"],
            config["decoder_layers"],
            config["decoder_attention_heads"],
        )
        with safe_open(checkpoint / "model.safetensors", "np") as tensors:
            _Filler(tensors, job).fill(spec)
        spec.config.suppress_ids = generation["suppress_tokens"]
        spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
        spec.config.alignment_heads = generation["alignment_heads"]
        spec.config.lang_ids = sorted(generation["lang_to_id"].values())
        spec.register_vocabulary(_vocabulary(checkpoint, config["vocab_size"]))
        spec.validate()
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise CoterieError(
            f"This is not a Whisper checkpoint that Coterie can convert ({error}). "
            "Check HF_ENDPOINT, or choose another."
        ) from error
    spec.optimize(quantization="float16")
    spec.save(str(folder))
    shutil.copyfile(checkpoint / "tokenizer.json", folder / "tokenizer.json")
    names = "model.bin", "config.json", "tokenizer.json", "vocabulary.json"
    return [folder / name for name in names]


def _vocabulary(checkpoint: Path, size: int) -> list[str]:
    """Older tokenizers stop short of the timestamps, which the model counts as tokens."""
    ids = Tokenizer.from_file(str(checkpoint / "tokenizer.json")).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    return tokens + [f"<|{n * _TIMESTAMP_STEP_S:.2f}|>" for n in range(size - len(tokens))]


class _Filler:
    """Puts each tensor in its place in the specification."""

    def __init__(self, tensors: Any, job: Job) -> None:
        self._tensors = tensors
        self._job = job

    def fill(self, spec: Any) -> None:
        self._layer(spec.encoder.conv1, "encoder.conv1")
        self._layer(spec.encoder.conv2, "encoder.conv2")
        words = self._tensor("decoder.embed_tokens.weight")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = words
        for name, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            stack.position_encodings.encodings = self._tensor(f"{name}.embed_positions.weight")
            self._norm(stack.layer_norm, f"{name}.layer_norm")
            for number, block in enumerate(stack.layer):
                at = f"{name}.layers.{number}"
                self._attention(block.self_attention, f"{at}.self_attn", "qkv")
                if name == "decoder":
                    self._attention(block.attention, f"{at}.encoder_attn", "q", "kv")
                self._layer(block.ffn.linear_0, f"{at}.fc1")
                self._layer(block.ffn.linear_1, f"{at}.fc2")
                self._norm(block.ffn.layer_norm, f"{at}.final_layer_norm")

    def _attention(self, spec: Any, name: str, *groups: str) -> None:
        """The projections in each group are fused. Whisper's keys have no bias."""
        bias = {letter: self._tensor(f"{name}.{letter}_proj.bias") for letter in "qv"}
        bias["k"] = np.zeros_like(bias["q"])
        for linear, group in zip(spec.linear[:-1], groups, strict=True):
            linear.weight = np.concatenate([self._tensor(f"{name}.{x}_proj.weight") for x in group])
            linear.bias = np.concatenate([bias[letter] for letter in group])
        self._layer(spec.linear[-1], f"{name}.out_proj")
        self._norm(spec.layer_norm, f"{name}_layer_norm")

    def _layer(self, spec: Any, name: str) -> None:
        spec.weight, spec.bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _tensor(self, name: str) -> NDArray[np.float32]:
        self._job.report("Converting Whisper")
        return np.asarray(self._tensors.get_tensor(f"model.{name}"), np.float32)
