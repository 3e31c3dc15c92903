"""What the window keeps from one launch to the next."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Self

from coterie.app.window.chat.unsent import Unsent
from coterie.storage.files import write_atomically

_VERSION = 1


@dataclass(slots=True)
class Remembered:
    geometry: str = ""
    theme: str = "system"  # A copy of the setting, which is read only after the first paint.
    drafts: dict[str, Unsent] = field(default_factory=dict)  # By chat; "" is the new chat.
    _loaded: dict[str, Unsent] = field(default_factory=dict, compare=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        """A missing or damaged file gives the defaults."""
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            stored = json.loads(path.read_text(encoding="utf-8-sig"))
            texts, files = stored["drafts"], stored.get("files", {})
            values = chain([stored["geometry"], stored["theme"]], texts.values(), *files.values())
            if all(isinstance(value, str) for value in values):
                drafts = {key: Unsent(texts[key], tuple(files.get(key, ()))) for key in texts}
                return cls(stored["geometry"], stored["theme"], drafts, {**drafts})
        return cls()

    def save(self, path: Path) -> None:
        drafts = self._joined_with(self.load(path).drafts)
        stored = {
            "version": _VERSION,
            "geometry": self.geometry,
            "theme": self.theme,
            "drafts": {key: draft.text for key, draft in drafts.items()},
            "files": {key: draft.files for key, draft in drafts.items() if draft.files},
        }
        with suppress(OSError):  # A full disk must not keep the window from closing.
            write_atomically(path, json.dumps(stored))

    def _joined_with(self, saved: dict[str, Unsent]) -> dict[str, Unsent]:
        """Another window may have saved its drafts since this one opened."""
        joined = {}
        for key in {**saved, **self.drafts}:
            was, theirs, ours = (d.get(key, Unsent()) for d in (self._loaded, saved, self.drafts))
            changed = [draft for draft in dict.fromkeys((theirs, ours)) if draft != was]
            joined[key] = sum(changed, Unsent()) if changed else was
        return {key: draft for key, draft in joined.items() if draft}
