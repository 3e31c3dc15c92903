"""A checkpoint's config.json, and the refusal of whatever would not convert rightly."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coterie.storage.errors import CoterieError

INDEX = "model.safetensors.index.json"
SMALL_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "chat_template.json",
    INDEX,
)

# Settings that change the arithmetic, with the values that llama.cpp's Llama can compute.
_SUPPORTED: dict[str, tuple[object, ...]] = {
    "hidden_act": (None, "silu"),
    "quantization_config": (None,),
    "partial_rotary_factor": (None, 1),
    "rope_interleaved": (None, False),
    "rope_type": (None, "default", "linear", "llama3"),
}


def refusal(reason: str) -> CoterieError:
    return CoterieError(f"Cannot convert this model: {reason}. Pull a GGUF of it instead.")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_text(encoding="utf-8-sig"))}
    except FileNotFoundError as error:
        raise refusal(f"it has no {path.name}") from error
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise refusal(f"{path} is not a readable JSON object ({error})") from error


def weight_files(checkpoint: Path) -> list[str]:
    if not (checkpoint / INDEX).exists():
        return ["model.safetensors"]
    shards = read_json(checkpoint / INDEX).get("weight_map")
    files = sorted(set(map(str, shards.values()))) if isinstance(shards, dict) else []
    if not files or any(Path(file).name != file or "safetensors" not in file for file in files):
        raise refusal(f"{INDEX} does not list safetensors files in its own folder")
    return files


@dataclass(frozen=True, slots=True)
class LlamaConfig:
    layers: int
    width: int
    feed_forward_width: int
    heads: int
    cached_heads: int
    head_length: int
    vocabulary_size: int
    context_length: int
    norm_epsilon: float
    tied_embeddings: bool
    rope_base: float
    rope_type: str
    rope_factor: float
    # For llama3 scaling: waves that turn fewer times than the first over the original context are
    # stretched in full, and those that turn more often than the second are left alone.
    rope_turns: tuple[float, float]
    rope_original_context: int

    @classmethod
    def read(cls, checkpoint: Path) -> LlamaConfig:
        config = read_json(checkpoint / "config.json")
        if (model_type := config.get("model_type")) not in ("llama", "mistral"):
            raise refusal(f"its architecture is {model_type!r}, not Llama")
        try:
            return cls._from_settings(config)
        except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise refusal(f"config.json has a missing or wrong setting ({error})") from error

    @classmethod
    def _from_settings(cls, config: dict[str, Any]) -> LlamaConfig:
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        settings = {"rope_type": rope.get("type"), **config, **rope}
        for key, supported in _SUPPORTED.items():
            if settings.get(key) not in supported:
                raise refusal(f"config.json sets {key} to {settings[key]!r:.60}")
        width, heads = int(config["hidden_size"]), int(config["num_attention_heads"])
        context_length = int(config.get("max_position_embeddings", 2048))
        return cls(
            layers=int(config["num_hidden_layers"]),
            width=width,
            feed_forward_width=int(config["intermediate_size"]),
            heads=heads,
            cached_heads=int(config.get("num_key_value_heads") or heads),
            head_length=int(config.get("head_dim") or width // heads),
            vocabulary_size=int(config["vocab_size"]),
            # Full attention gives the same result as a sliding window only within the window.
            context_length=min(context_length, int(config.get("sliding_window") or context_length)),
            norm_epsilon=float(config.get("rms_norm_eps", 1e-6)),
            tied_embeddings=bool(config.get("tie_word_embeddings")),
            rope_base=float(settings.get("rope_theta", 10_000)),
            rope_type=settings["rope_type"] or "default",
            rope_factor=float(rope.get("factor", 1)),
            rope_turns=(
                float(rope.get("low_freq_factor", 1)),
                float(rope.get("high_freq_factor", 4)),
            ),
            rope_original_context=int(rope.get("original_max_position_embeddings", 8192)),
        )
