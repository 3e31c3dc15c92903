"""What is on offer and what is on this machine, as one list with a unique name for each model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from coterie.storage.errors import CoterieError
from coterie.storage.files import change_stamp, unused_name
from coterie.storage.models.catalog import DEFAULT_VOICE, CatalogModel, Kind, catalog
from coterie.storage.models.discovery import model_files, other_apps_folders
from coterie.storage.models.folder import ModelFolder, StoredModel
from coterie.storage.models.gguf_header import GgufHeader, read_header
from coterie.storage.models.names import name_of_file

_USUAL_CONTEXT = 8192
_OVERHEAD_BYTES = 600_000_000  # The window, the router and llama.cpp's working buffers.
_USABLE_MEMORY = 0.75  # The rest is for the system and the user's other programs.


@dataclass(frozen=True, slots=True)
class ModelEntry:
    name: str
    title: str
    kind: Kind
    description: str
    licence: str  # Empty when unknown.
    size_bytes: int
    download_bytes: int
    installed: bool
    fits: bool
    recommended: bool
    origin: str  # "catalog", "pulled", "imported", "file", "LM Studio" or "Jan".
    path: Path | None  # The GGUF, or another kind's folder, once installed.
    removable: bool  # False for files that were only found.


def found_files(folder: ModelFolder) -> Iterator[tuple[str, str, Path]]:
    """The name, origin and path of each GGUF that has no record in the models folder."""
    stored = folder.models()
    names = {*catalog(), *(model.name for model in stored)}
    seen = {model.path.resolve() for model in stored}
    for origin, root in [("file", folder.root), *other_apps_folders()]:
        for path in model_files(root):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                names.add(name := unused_name(name_of_file(path), names.__contains__))
                yield name, origin, path


def entries(folder: ModelFolder) -> Iterator[ModelEntry]:
    """The catalog, best first; then what the user fetched or added; then what was found."""
    stored = {model.name: model for model in folder.models()}
    chat_models = [model for model in catalog().values() if model.kind == "chat"]
    best = next(filter(_catalog_model_fits, chat_models), chat_models[-1])
    for offer in catalog().values():
        # The other voices would swamp the list.
        if offer.kind != "voice" or offer.name in (DEFAULT_VOICE, *stored):
            yield _catalog_entry(offer, stored.pop(offer.name, None), recommended=offer is best)
    yield from map(_stored_entry, stored.values())
    for name, origin, path in found_files(folder):
        with suppress(CoterieError, OSError):  # The other app may still be downloading it.
            if _header(path).generates_text:
                yield file_entry(name, origin, path)


def _catalog_entry(
    offer: CatalogModel, stored: StoredModel | None, *, recommended: bool
) -> ModelEntry:
    path, size = None, offer.size_bytes
    if stored and stored.is_complete():
        path = stored.path if offer.kind == "chat" else stored.path.parent
        size = sum(file.size for file in stored.files)
    return ModelEntry(
        name=offer.name,
        title=offer.title,
        kind=offer.kind,
        description=offer.description,
        licence=offer.licence,
        size_bytes=size,
        download_bytes=offer.download_bytes,
        installed=path is not None,
        fits=_catalog_model_fits(offer),
        recommended=recommended,
        origin="catalog",
        path=path,
        removable=stored is not None,
    )


def _stored_entry(model: StoredModel) -> ModelEntry:
    is_download = model.source.casefold().endswith(".gguf")
    origin = "file" if not model.files else "pulled" if is_download else "imported"
    entry = file_entry(model.name, origin, model.path)
    description = f"From {model.source}" if entry.installed else entry.description
    return replace(entry, description=description, licence=model.licence, removable=True)


def file_entry(name: str, origin: str, path: Path) -> ModelEntry:
    try:
        header, description = _header(path), str(path)
    except (CoterieError, OSError) as error:
        header = None
        description = str(error) if path.exists() else f"{path} is gone."
    size = header.weights_bytes if header else 0
    cache = header.cache_bytes(min(header.context_length, _USUAL_CONTEXT)) if header else 0
    return ModelEntry(
        name=name,
        title=name,
        kind="chat",
        description=description,
        licence="",
        size_bytes=size,
        download_bytes=0,
        installed=header is not None,
        fits=_fits(size + cache),
        recommended=False,
        origin=origin,
        path=path if header else None,
        removable=False,
    )


def _header(path: Path) -> GgufHeader:
    return _header_of_version(path, change_stamp(path))


@lru_cache(maxsize=512)
def _header_of_version(path: Path, _stamp: object) -> GgufHeader:
    return read_header(path)


def _catalog_model_fits(model: CatalogModel) -> bool:
    return _fits(model.size_bytes + model.cache_bytes_per_token * _USUAL_CONTEXT)


def _fits(model_bytes: int) -> bool:
    import psutil

    return model_bytes + _OVERHEAD_BYTES <= psutil.virtual_memory().total * _USABLE_MEMORY
