"""A worktree with its sandbox, as the event loop reaches them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from coterie.runtime.models.engine.threads import to_completion
from coterie.tools.repo.map.repo_map import RepoMap
from coterie.tools.repo.sandbox import Sandbox
from coterie.tools.repo.worktree import Worktree


class FileThread(ThreadPoolExecutor):
    """Does a run's work on files, one thing at a time."""

    def __init__(self) -> None:
        super().__init__(1, "squad")

    async def do[**P, T](self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await to_completion(self, partial(work, *args, **kwargs))


class Desk:
    def __init__(
        self, tree: Worktree, sandbox: Sandbox, map_cache: Path, thread: FileThread
    ) -> None:
        self.tree, self.files = tree, tree.files
        self.sandbox = sandbox
        self.do = thread.do
        self._map_cache = map_cache

    async def map(self) -> RepoMap:
        return await self.do(RepoMap, self.tree.git, self._map_cache)
