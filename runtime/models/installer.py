"""How each kind of model gets into the models folder. All calls block."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from coterie.runtime.models import gguf_import
from coterie.storage.errors import CoterieError
from coterie.storage.files import unused_name
from coterie.storage.models import inventory
from coterie.storage.models.catalog import CatalogModel, catalog
from coterie.storage.models.folder import ModelFolder
from coterie.storage.models.gguf_header import read_header, shard_names
from coterie.storage.models.names import HubReference, name_of_file, tidy_name
from coterie.storage.models.progress import Job

if TYPE_CHECKING:
    from coterie.storage.models.hub import Repository
    from coterie.storage.models.speech import WhisperImport

# Fills a workspace; returns the licence and the finished files, the one to load first.
_Maker = Callable[[Path], tuple[str, list[Path]]]


class Installer:
    """Each method returns the name that the model is installed under."""

    def __init__(self, store: ModelFolder, import_whisper: WhisperImport | None) -> None:
        self._store = store
        self._import_whisper = import_whisper

    def link(self, file: Path, job: Job) -> str:
        """The GGUF stays where it lies."""
        name = self._name_for(name_of_file(file), str(file))
        return self._install(name, str(file), job, lambda _: ("", []))

    def convert(self, checkpoint: Path, job: Job) -> str:
        name = self._name_for(tidy_name(checkpoint.name) or "model", str(checkpoint))

        def make(work: Path) -> tuple[str, list[Path]]:
            return "", [gguf_import.convert(checkpoint, work, name, job)]

        return self._install(name, str(checkpoint), job, make)

    def pull_offer(self, offer: CatalogModel, job: Job) -> str:
        def make(work: Path) -> tuple[str, list[Path]]:
            if offer.kind == "transcriber" and self._import_whisper:
                from coterie.storage.models.speech import fetch_whisper

                return offer.licence, fetch_whisper(offer, work, job, self._import_whisper)
            repository = _open(HubReference(offer.repository), job)
            if not offer.files and offer.kind == "embedder":
                from coterie.storage.models import embedder_import

                return offer.licence, embedder_import.fetch(repository, offer, work, job)
            if not offer.files:
                return _converter(repository, offer.name, job)(work)
            targets = {published: work / name for published, name in offer.files.items()}
            repository.download(targets, f"Downloading {offer.name}")
            return offer.licence, list(targets.values())

        return self._install(offer.name, offer.repository, job, make)

    def pull_gguf(self, reference: HubReference, job: Job) -> str:
        return self._pull_gguf(_open(reference, job), reference, job)

    def pull_repository(self, reference: HubReference, job: Job) -> str:
        """Its safetensors if it has any, or else a GGUF."""
        repository = _open(reference, job)
        if not any(file.endswith(".safetensors") for file in repository.files):
            return self._pull_gguf(repository, reference, job)
        name = self._name_for(tidy_name(PurePosixPath(repository.name).name), repository.name)
        return self._install(name, repository.name, job, _converter(repository, name, job))

    def _pull_gguf(self, repository: Repository, reference: HubReference, job: Job) -> str:
        file = reference.choose(repository.files)
        source = f"{repository.name}/{file}"
        name = self._name_for(name_of_file(PurePosixPath(source)), source)

        def make(work: Path) -> tuple[str, list[Path]]:
            targets = {shard: work / Path(shard).name for shard in shard_names(file)}
            repository.download(targets, f"Downloading {name}")
            require_chat_model(targets[file])
            return repository.licence, list(targets.values())

        return self._install(name, source, job, make)

    def _name_for(self, wanted: str, source: str) -> str:
        """The name that this source has already, or else one that nothing has."""
        stored = self._store.models()
        if earlier := [model.name for model in stored if model.source == source]:
            return earlier[0]
        found = (n for n, _, path in inventory.found_files(self._store) if str(path) != source)
        return unused_name(wanted, {*catalog(), *found, *(m.name for m in stored)}.__contains__)

    def _install(self, name: str, source: str, job: Job, make: _Maker) -> str:
        with self._store.workspace(name, job) as work:
            stored = self._store.get(name)  # Another process may have finished it meanwhile.
            if stored and stored.source != source and name not in catalog():
                raise CoterieError(f"Another download has just taken the name {name}. Try again.")
            # A checkpoint in a folder may have been trained further, so it is converted again.
            if Path(source).is_absolute() or not (stored and stored.is_intact(job)):
                self._store.install(name, source, *make(work), job)
        return name


def require_chat_model(path: Path) -> None:
    if not read_header(path).generates_text:
        raise CoterieError(
            f"{path.name} is an embedder, an adapter or a vision projector. Choose a chat model."
        )


def _open(reference: HubReference, job: Job) -> Repository:
    from coterie.storage.models.hub import Repository

    return Repository(reference.repository, job, reference.revision)


def _converter(repository: Repository, name: str, job: Job) -> _Maker:
    return lambda work: (repository.licence, [gguf_import.fetch(repository, work, name, job)])
