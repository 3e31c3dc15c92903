"""llama.cpp's model and context. Only one call may be under way at a time."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import llama_cpp as llama
import numpy as np
from numpy.typing import NDArray

from coterie.runtime.models.engine.placement import Placement
from coterie.storage.errors import CoterieError

Logits = NDArray[np.float32]

MAX_BATCH = 512
_PLAIN_BATCH = 64  # Plain attention holds a score for each token of a batch, cell and head.
_SEQUENCES = 24
_RECURRENT_SEQUENCES = 6  # Each holds a state of fixed size, used or not.
_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR

_recent_errors: deque[str] = deque(maxlen=4)


@llama.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: object) -> None:
    if level == _ERROR_LEVEL:
        line = text.decode(errors="replace").strip()
        _recent_errors.append(line)
        print(line, file=sys.stderr, flush=True)


def start_backend() -> None:
    llama.llama_log_set(_log, ctypes.c_void_p())
    llama.llama_backend_init()


class Outcome(Enum):
    """What llama_process returns."""

    DONE = 0
    FULL = 1
    ABORTED = 2


@dataclass(frozen=True, slots=True)
class Chunk:
    sequence: int
    position: int
    tokens: Sequence[int]
    outputs: int  # This many of the last tokens get logits.


class NativeModel:
    def __init__(
        self,
        path: Path,
        placement: Placement,
        threads: int,
        report: Callable[[float], bool],
        *,
        may_park: bool,
    ) -> None:
        """`report` gets the fraction loaded, and returns False to give up."""
        _recent_errors.clear()
        model_params = llama.llama_model_default_params()
        model_params.n_gpu_layers = placement.gpu_layers
        if not placement.gpu_layers:
            # The CPU backend repacks the weights, and a mapping would hold them a second time.
            model_params.load_mode = llama.LLAMA_LOAD_MODE_NONE
        model_params.progress_callback = llama.llama_progress_callback(lambda f, _: report(f))
        model = llama.llama_model_load_from_file(os.fsencode(path), model_params)
        if not model:
            raise _failure(f"llama.cpp cannot load {path}")
        self._model = model
        # A recurrent state cannot go back to an earlier token.
        self.rewindable = not (
            llama.llama_model_is_recurrent(model) or llama.llama_model_is_hybrid(model)
        )
        self.window = llama.llama_model_n_swa(model)  # 0 unless some layers slide.
        self.sequences = _SEQUENCES if self.rewindable else _RECURRENT_SEQUENCES
        self.spare_sequence = self.sequences
        self.plain_attention = may_park and self.keeps_every_token and not placement.gpu_layers
        params = llama.llama_context_default_params()
        params.n_ctx = self.context_length = placement.context_length
        params.n_batch = params.n_ubatch = MAX_BATCH
        if self.plain_attention:
            params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
            params.n_ubatch = _PLAIN_BATCH
        params.n_seq_max = params.n_outputs_max = self.sequences + self.plain_attention
        params.n_threads = params.n_threads_batch = threads
        params.kv_unified = True
        context = llama.llama_init_from_model(model, params)
        if not context:
            llama.llama_model_free(model)
            raise _failure(f"llama.cpp cannot make a context of {params.n_ctx:,} tokens")
        self._context = context
        self._memory = _present(llama.llama_get_memory(context))
        self._batch = _present(llama.llama_batch_ext_init(context))
        self.vocab = _present(llama.llama_model_get_vocab(model))
        self._width = llama.llama_vocab_n_tokens(self.vocab)
        template = llama.llama_model_chat_template(model, None)
        self.chat_template = template.decode(errors="replace") if template else None
        self.shiftable = self.rewindable and llama.llama_memory_can_shift(self._memory)
        # llama.cpp asks the abort callback on the CPU only.
        self.abortable = self.rewindable and not placement.gpu_layers
        self.abort_requested = False
        self._abort_callback = llama.ggml_abort_callback(lambda _: self.abort_requested)

    @property
    def keeps_every_token(self) -> bool:
        """Parking and forecasts need a cell for each, which a state or a window does not have."""
        return self.rewindable and not self.window

    def process(
        self, chunks: Sequence[Chunk], abortable: bool
    ) -> tuple[Outcome, dict[int, list[Logits]]]:
        """Evaluate one batch. Unless it is DONE, the sequences are as they were."""
        llama.llama_batch_ext_clear(self._batch)
        outputs: dict[int, list[int]] = {chunk.sequence: [] for chunk in chunks}
        for chunk in chunks:
            first_output = chunk.position + len(chunk.tokens) - chunk.outputs
            for position, token in enumerate(chunk.tokens, chunk.position):
                row = llama.llama_batch_ext_add_token(self._batch, chunk.sequence, token)
                llama.llama_batch_ext_set_pos(self._batch, row, (llama.llama_pos * 1)(position))
                if position >= first_output:
                    llama.llama_batch_ext_set_output_logits(self._batch, row, True)
                    outputs[chunk.sequence].append(row)
        # The callback runs Python after every operation, which only a long step can afford.
        callback = self._abort_callback if abortable else llama.ggml_abort_callback()
        llama.llama_set_abort_callback(self._context, callback, ctypes.c_void_p())
        code = llama.llama_process(self._context, llama.LLAMA_PROCESS_TYPE_DECODE, self._batch)
        if code < 0:
            raise _failure("llama.cpp failed to evaluate the prompt")
        if (outcome := Outcome(code)) is not Outcome.DONE:
            for chunk in chunks:
                self.remove(chunk.sequence, chunk.position)
            return outcome, {}
        llama.llama_synchronize(self._context)
        return outcome, {sequence: [*map(self._logits, rows)] for sequence, rows in outputs.items()}

    def shortest_prefix(self, sequence: int) -> int:
        """Sliding layers let go of old tokens, and a prefix needs a whole window behind it."""
        first = llama.llama_memory_seq_pos_min(self._memory, sequence) if self.window else 0
        return first + self.window if first > 0 else 0

    def length_of(self, sequence: int) -> int:
        return int(llama.llama_memory_seq_pos_max(self._memory, sequence)) + 1

    def remove(self, sequence: int, start: int, end: int = -1) -> None:
        llama.llama_memory_seq_rm(self._memory, sequence, start, end)

    def copy(self, source: int, target: int, start: int, end: int) -> None:
        """The two sequences share the cells, so this takes no time and no memory."""
        llama.llama_memory_seq_cp(self._memory, source, target, start, end)

    def shift(self, sequence: int, start: int, by: int) -> None:
        llama.llama_memory_seq_add(self._memory, sequence, start, -1, by)

    def save(self, sequence: int, tokens: Sequence[int], path: Path) -> bool:
        array = (llama.llama_token * len(tokens))(*tokens)
        name = os.fsencode(path)
        size = llama.llama_state_seq_save_file(self._context, name, sequence, array, len(tokens))
        # llama.cpp does not notice when its last write fails.
        return bool(size and size == path.stat().st_size)

    def restore(self, sequence: int, length: int, path: Path) -> bool:
        array, count = (llama.llama_token * length)(), ctypes.c_size_t()
        read = llama.llama_state_seq_load_file(
            self._context, os.fsencode(path), sequence, array, length, ctypes.pointer(count)
        )
        return bool(read)

    def close(self) -> None:
        llama.llama_batch_ext_free(self._batch)
        llama.llama_free(self._context)
        llama.llama_model_free(self._model)

    def _logits(self, row: int) -> Logits:
        pointer = llama.llama_get_logits_ith(self._context, row)
        return np.ctypeslib.as_array(pointer, (self._width,)).copy()


def _present[Handle](handle: Handle | None) -> Handle:
    if handle is None:
        raise _failure("This GGUF file is not a chat model")
    return handle


def _failure(what: str) -> CoterieError:
    cause = f" ({_recent_errors[0]})" if _recent_errors else ""
    _recent_errors.clear()
    return CoterieError(f"{what}{cause}; try another model, a shorter context or fewer GPU layers.")
