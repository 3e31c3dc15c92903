"""The user's documents, joined to the settings and the embedder."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from coterie.runtime.models.library import ModelMissingError
from coterie.storage.documents.library import DocumentLibrary
from coterie.storage.documents.seam import Scope
from coterie.storage.errors import CoterieError
from coterie.tools.builtin.documents import DocumentTools
from coterie.tools.seam import Caller

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.storage.embedder import Embedder

_QUICK_S = 10


class Documents:
    def __init__(self, app: Coterie) -> None:
        self._app = app
        self.library = DocumentLibrary(app.paths.documents, self._folders, self._embedder)
        self.tools = DocumentTools(self.library)

    async def add(self, folder: Path) -> None:
        if not await asyncio.to_thread((path := _absolute(folder)).is_dir):
            raise CoterieError(f"{folder} is not a folder. To ask about one file, attach it.")
        if str(path) not in self._folders():
            await self._save([*self._app.settings.documents.folders, str(path)])

    async def remove(self, folder: Path) -> None:
        written = self._app.settings.documents.folders
        gone = str(_absolute(folder))
        if len(kept := [name for name in written if self._resolved(name) != gone]) == len(written):
            raise CoterieError(
                f"{folder} is not one of your folders; `coterie documents list` shows them."
            )
        await self._save(kept)

    async def catch_up(self) -> None:
        """Read what has changed, if that is quick. The documents agent reports any failure."""
        with suppress(CoterieError):
            await self.library.catch_up(Scope(), _QUICK_S)

    def cover(self, caller: Caller, *, loosely: bool, in_view: bool) -> bool:
        """Whether a message names one of them or, `loosely`, is about what they say. Blocks."""
        if not (caller.files or self._app.settings.documents.folders):
            return False
        text, scope = caller.text[:1000], Scope(caller.chat_id, caller.files)
        return self.tools.names_one(text, scope) or (
            loosely and self.tools.covers(text, scope, in_view=in_view)
        )

    async def aclose(self) -> None:
        await self.library.aclose()

    async def _save(self, folders: list[str]) -> None:
        await self._app.change_settings({"documents.folders": folders})
        self.library.update()

    def _folders(self) -> list[str]:
        return [*dict.fromkeys(map(self._resolved, self._app.settings.documents.folders))]

    def _resolved(self, folder: str) -> str:
        return str((self._app.paths.home / Path(folder).expanduser()).resolve())

    def _embedder(self) -> tuple[Embedder, Path] | None:
        with suppress(ModelMissingError):
            return self._app.embedder, self._app.library.embedder_folder(
                self._app.settings.embedder
            )
        return None


def _absolute(folder: Path) -> Path:
    return folder.expanduser().resolve()
