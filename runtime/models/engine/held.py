"""A model in memory, with its vocabulary and its cached prompts."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import llama_cpp

from coterie.runtime.models.engine.fingerprint import digest, file_fingerprint
from coterie.runtime.models.engine.hardware import suitable_cores
from coterie.runtime.models.engine.native import NativeModel
from coterie.runtime.models.engine.pace import Pace
from coterie.runtime.models.engine.parking import Parking
from coterie.runtime.models.engine.placement import Placement
from coterie.runtime.models.engine.protocol import Loaded, ModelSpec
from coterie.runtime.models.engine.slots import Slots
from coterie.runtime.models.engine.snapshots import SnapshotFolder, Snapshots
from coterie.runtime.models.engine.vocabulary import Vocabulary
from coterie.storage.errors import CoterieError
from coterie.storage.models.gguf_header import GgufHeader


class HeldModel:
    def __init__(
        self,
        spec: ModelSpec,
        header: GgufHeader,
        placement: Placement,
        cache_folder: SnapshotFolder,
        report: Callable[[float], bool],
    ) -> None:
        self.path = spec.path
        fingerprint = file_fingerprint(spec.path)
        threads = spec.settings.threads or suitable_cores()
        notices = [*placement.notices]
        context = placement.context_length
        limit_bytes = int(spec.settings.prompt_cache_gb * 1e9)
        may_park = limit_bytes > 0 and cache_folder.has_room(header.cache_bytes(context))
        load = partial(NativeModel, spec.path, threads=threads, report=report, may_park=may_park)
        try:
            self.native = load(placement)
        except CoterieError:
            # A number of layers that the user chose fails aloud; our own guess gives way.
            if not placement.gpu_layers or spec.settings.gpu_layers >= 0:
                raise
            placement = replace(placement, gpu_layers=0)
            self.native = load(placement)
            notices.append(f"{spec.name} did not load on the GPU, so it runs on the CPU.")
        self.vocabulary = Vocabulary(self.native.vocab, self.native.chat_template)
        layout = bool(placement.gpu_layers), self.native.plain_attention
        snapshots = Snapshots(
            cache_folder,
            key=digest(fingerprint, llama_cpp.__version__, context, layout),
            limit_bytes=limit_bytes,
            token_bytes=header.cache_bytes_per_token,
        )
        self.cache = Parking(self.native, cache_folder, header.cache_bytes_per_token)
        self.slots = Slots(self.native, self.cache, snapshots)
        self._info = Loaded(
            spec.name,
            context,
            header.layers,
            min(placement.gpu_layers, header.layers),
            threads,
            placement.memory_bytes,
            tuple(notices),
        )
        self.pace = Pace()
        self.idle_s = spec.settings.idle_minutes * 60 or math.inf
        self.users = 0
        self.used_at = time.monotonic()

    @property
    def info(self) -> Loaded:
        notice = self.vocabulary.format.notice
        return replace(self._info, notices=(*self._info.notices, notice)) if notice else self._info

    def close(self) -> None:
        self.slots.save_recent()
        self.native.close()
