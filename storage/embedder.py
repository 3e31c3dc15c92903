"""Sentence embeddings from a small ONNX model."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from coterie.storage.errors import CoterieError
from coterie.storage.onnx_sessions import open_session

Vectors = NDArray[np.float32]

_MAX_TOKENS = 256  # The longest input that the default model was trained for.
_MAX_CHARACTERS = 16 * _MAX_TOKENS  # Spares the tokenizer the part of a paste that would be cut.


class Embedder:
    """Turns texts into unit vectors. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        try:
            weights = (graph := folder / "model.onnx").read_bytes()
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(_MAX_TOKENS)
            self._tokenizer.encode_special_tokens = True
            self._session = open_session(graph)
            self._inputs = [given.name for given in self._session.get_inputs()]
            facts = self._session.get_modelmeta().custom_metadata_map  # Written by the importer.
            self._trained_tokens = int(facts.get("max_tokens", _MAX_TOKENS))
            self.multilingual = facts.get("multilingual") == "true"
            self.dimensions = len(self._embed_one(""))
        except Exception as error:  # Neither library has a base class for its errors.
            raise CoterieError(
                f"The embedding model in {folder} is missing or damaged. "
                "Delete that folder and run `coterie models prepare`."
            ) from error
        self.fingerprint = f"{len(weights):x}-{zlib.crc32(weights):08x}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row a text, made from its first 256 tokens."""
        # The model quantises activations over its whole input, so in a batch each vector would
        # depend on its neighbours. On one thread a batch is no faster anyway.
        rows = [self._embed_one(text) for text in texts]
        return np.array(rows, dtype=np.float32).reshape(len(texts), self.dimensions)

    def _embed_one(self, text: str) -> Vectors:
        # Undecodable bytes from a command line arrive as surrogates, which the tokenizer refuses.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        first, *body, last = self._tokenizer.encode(text).ids
        # A model that was trained on shorter texts reads this one in equal pieces.
        pieces = np.array_split(body, math.ceil(len(body) / (self._trained_tokens - 2)) or 1)
        states = [self._states(np.array([[first, *piece, last]], np.int64)) for piece in pieces]
        mean: Vectors = np.concatenate(states).mean(axis=0)
        return mean / np.linalg.norm(mean)

    def _states(self, ids: NDArray[np.int64]) -> Vectors:
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        outputs = self._session.run(None, {name: given[name] for name in self._inputs})
        states: Vectors = outputs[0][0]
        return states
