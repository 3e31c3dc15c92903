"""The languages that can be heard, and the voices that speak them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources


@dataclass(frozen=True, slots=True)
class Language:
    code: str
    name: str
    voices: Sequence[str] = ()  # As Piper spells them, the default first.


@cache
def languages() -> dict[str, Language]:
    text = (resources.files("coterie.assets") / "voice/languages.toml").read_text(encoding="utf-8")
    return {code: Language(code, **facts) for code, facts in tomllib.loads(text).items()}


def find_language(text: str) -> Language | None:
    """By its English name, its code, or a locale such as en-GB."""
    wanted = text.strip().casefold()
    named = (language for language in languages().values() if language.name.casefold() == wanted)
    return next(named, None) or languages().get(wanted.replace("_", "-").partition("-")[0])
