"""The models that Coterie offers, from assets/catalog.toml."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Literal

from coterie.storage.models.languages import Language, languages

Kind = Literal["chat", "embedder", "transcriber", "voice"]
PURPOSES: dict[Kind, str] = {
    "embedder": "routing and search",
    "transcriber": "hearing speech",
    "voice": "speaking",
}
DEFAULT_VOICE = "en_us-ljspeech-medium"
_VOICE_BYTES = {"medium": 63_000_000, "high": 114_000_000}


@dataclass(frozen=True, slots=True)
class CatalogModel:
    name: str
    title: str
    kind: Kind
    description: str
    licence: str
    repository: str
    download_bytes: int
    size_bytes: int
    cache_bytes_per_token: int = 0
    files: dict[str, str] = field(default_factory=dict)
    multilingual: bool = False  # Of an embedder.
    checkpoint: str = ""  # Of a transcriber.


@cache
def catalog() -> dict[str, CatalogModel]:
    text = (resources.files("coterie.assets") / "catalog.toml").read_text(encoding="utf-8")
    listed = [CatalogModel(**model) for model in tomllib.loads(text)["models"]]
    voices = [_voice(name, each) for each in languages().values() for name in each.voices]
    return {model.name: model for model in [*listed, *voices]}


def _voice(name: str, language: Language) -> CatalogModel:
    locale, speaker, quality = name.split("-")
    published = f"{language.code}/{locale}/{speaker}/{quality}/{name}.onnx"
    detail = ", high quality" if quality == "high" else ""
    return CatalogModel(
        name=name.casefold(),
        title=f"{speaker.replace('_', ' ').title()} ({locale.partition('_')[2]}{detail})",
        kind="voice",
        description=f"A Piper voice that speaks {language.name}.",
        licence="See its model card",
        repository="rhasspy/piper-voices",
        download_bytes=_VOICE_BYTES[quality],
        size_bytes=_VOICE_BYTES[quality],
        files={published: f"{name}.onnx", f"{published}.json": f"{name}.onnx.json"},
    )


def embedders() -> list[CatalogModel]:
    """The default comes first."""
    return [model for model in catalog().values() if model.kind == "embedder"]


def find_embedder(name: str) -> CatalogModel | None:
    """By its name, its repository, or the word "english" or "multilingual"."""
    for model in embedders():
        languages = "multilingual" if model.multilingual else "english"
        if name.strip().casefold() in (model.name, model.repository.casefold(), languages):
            return model
    return None
