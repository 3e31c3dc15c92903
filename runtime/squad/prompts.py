"""The words that squads put to their models."""

import functools
import tomllib
from pathlib import Path
from typing import Any

from coterie import assets


@functools.cache
def asset(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(assets.__file__).parent / "squad" / name).read_text("utf-8"))


def prompt(name: str, /, **values: object) -> str:
    template: str = asset("prompts.toml")[name]
    return template.format(**values).strip()


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text.strip("\n") for text in texts if text.strip())


def listed(heading: str, items: list[str]) -> str:
    return "\n".join([heading, *(f"- {item}" for item in items)]) if items else ""
