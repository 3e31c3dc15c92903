"""A checkpoint's tokenizer.json as GGUF metadata.

llama.cpp does not run a tokenizer's own rules for splitting text; it has named, built-in ones. The
right one is found by trial: it must tokenize sample text as the publisher's tokenizer does.
"""

import random
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import tokenizers

from coterie.runtime.models.gguf_import import native
from coterie.runtime.models.gguf_import.config import SMALL_FILES, read_json, refusal

# The first group takes a word that is in the vocabulary whole; the second always merges.
_WHOLE_WORD_RULES = ("llama-bpe", "tekken")
_MERGING_RULES = ("smollm", "gpt-2", "qwen2", "dbrx", "gpt-4o", "deepseek-llm", "deepseek-coder")
_SAMPLES = (
    "Hello world, it's 2024! WE'LL see; they'd said \"don't\".",
    "Pi is 3.14159265, a million is 1000000 or 1,000,000; 7 77 777 7777.",
    "Gaps:  two,   three,    four,  5,\ttab\t\ttabs \n\n\n  indent\r\nend  ",
    "def camelCase(snake_case, HTTPServer):\n    return a[0]+b->c/d;\n}\n\n// done...\n",
    "Grüße, façade, niño. Привет, мир! Γειά. مرحبا שלום",
    "A 你好，世界。こんにちは 안녕하세요 नमस्ते สวัสดี 🙂👍🏽",
)
_RANDOM_SAMPLES = 400
_TOLERATED_MISMATCHES = 4  # The two libraries follow different editions of Unicode.


@dataclass(frozen=True, slots=True)
class _Rules:
    model: str
    splitting: str
    space_prefix: bool


class Vocabulary:
    def __init__(self, checkpoint: Path, size: int, scratch: Path) -> None:
        # The libraries that read these files do not accept a byte order mark, so they get copies.
        for name in filter(lambda name: (checkpoint / name).exists(), SMALL_FILES):
            text = (checkpoint / name).read_text(encoding="utf-8-sig")
            (scratch / name).write_text(text, encoding="utf-8")
        tokenizer = read_json(checkpoint / "tokenizer.json")
        model = tokenizer["model"]
        if model.get("type", "BPE") != "BPE":
            raise refusal(f"its tokenizer is {model['type']}, not BPE")
        self._is_sentencepiece = bool(model.get("byte_fallback"))
        self._special = gguf.SpecialVocab(
            scratch, load_merges=not self._is_sentencepiece, n_vocab=size
        )
        self._tokens = [f"[PAD{number}]" for number in range(size)]
        self._types = [gguf.TokenType.UNUSED] * size
        self._read_tokens(model, tokenizer.get("added_tokens") or [])
        self._scores = self._score(model["merges"]) if self._is_sentencepiece else []
        # llama.cpp would otherwise guess from the name of the splitting rules.
        self._special.add_special_token.setdefault("bos", False)
        self._rules = self._find_rules(scratch, whole_words=bool(model.get("ignore_merges")))

    def write(self, writer: gguf.GGUFWriter) -> None:
        self._write(writer, self._rules)

    def _read_tokens(self, model: dict[str, Any], added: list[dict[str, Any]]) -> None:
        byte_names = {f"<0x{byte:02X}>" for byte in range(256)} if self._is_sentencepiece else ()
        listed = [
            (number, text, gguf.TokenType.BYTE if text in byte_names else gguf.TokenType.NORMAL)
            for text, number in model["vocab"].items()
        ]
        for token in added:
            text = token["content"]
            if text == model.get("unk_token"):
                kind = gguf.TokenType.UNKNOWN
            elif token.get("special") or (text.startswith("<|") and text.endswith("|>")):
                kind = gguf.TokenType.CONTROL
            else:
                kind, text = gguf.TokenType.USER_DEFINED, text.replace("▁", " ")
            listed.append((token["id"], text, kind))
        for number, text, kind in listed:
            if number >= len(self._tokens):
                raise refusal(f"its tokenizer has more than the model's {len(self._tokens)} tokens")
            self._tokens[number], self._types[number] = text, kind

    def _score(self, merges: list[str | list[str]]) -> list[float]:
        """SentencePiece joins the pair with the best score first, where BPE goes by rank."""
        ranks: dict[str, int] = {}
        for rank, merge in enumerate(merges):
            ranks.setdefault("".join(merge.split(" ") if isinstance(merge, str) else merge), rank)
        return [-float(ranks.get(token, len(merges))) for token in self._tokens]

    def _find_rules(self, scratch: Path, *, whole_words: bool) -> _Rules:
        publisher = tokenizers.Tokenizer.from_file(str(scratch / "tokenizer.json"))
        publisher.no_padding()
        publisher.no_truncation()
        samples = [*_SAMPLES, *self._random_samples(publisher)]
        expected = [publisher.encode(text, add_special_tokens=False).ids for text in samples]
        if self._is_sentencepiece:
            candidates = [_Rules("llama", "default", prefix) for prefix in (True, False)]
        else:
            names = (*_WHOLE_WORD_RULES, *_MERGING_RULES)
            likeliest_first = sorted(names, key=lambda n: (n in _WHOLE_WORD_RULES) != whole_words)
            candidates = [_Rules("gpt2", name, False) for name in likeliest_first]

        trial = scratch / "trial.gguf"
        mismatches: dict[_Rules, int] = {}
        for rules in candidates:
            writer = gguf.GGUFWriter(trial, "llama")
            self._write(writer, rules)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.close()
            results = native.tokenize(trial, samples)
            wrong = [ours != theirs for ours, theirs in zip(results, expected, strict=True)]
            if not any(wrong):
                return rules
            if not any(wrong[: len(_SAMPLES)]) and sum(wrong) <= _TOLERATED_MISMATCHES:
                mismatches[rules] = sum(wrong)
        if not mismatches:
            raise refusal("llama.cpp cannot split text the way its tokenizer does")
        return min(mismatches, key=mismatches.__getitem__)

    def _random_samples(self, publisher: tokenizers.Tokenizer) -> list[str]:
        """Runs of the model's own tokens, which reach the merges that fixed samples miss."""
        normal = [n for n, kind in enumerate(self._types) if kind == gguf.TokenType.NORMAL]
        choose = random.Random(0).choices
        runs = (publisher.decode(choose(normal, k=12)) for _ in range(_RANDOM_SAMPLES))
        # Tokenizers differ over a leading space and loose accents, which typed text does not have.
        return [unicodedata.normalize("NFC", f"A{run}") for run in runs]

    def _write(self, writer: gguf.GGUFWriter, rules: _Rules) -> None:
        writer.add_tokenizer_model(rules.model)
        writer.add_tokenizer_pre(rules.splitting)
        writer.add_add_space_prefix(rules.space_prefix)
        writer.add_bool("tokenizer.ggml.clean_spaces", False)  # It would eat spaces in code.
        writer.add_token_list(self._tokens)
        writer.add_token_types(self._types)
        if self._scores:
            writer.add_token_scores(self._scores)
        self._special.add_to_gguf(writer, quiet=True)
