"""The tools of a member that can use them. Their docstrings are prompt text."""

from collections.abc import Callable
from typing import Literal

from coterie.runtime.squad.job import Job
from coterie.runtime.squad.knowledge import recalled
from coterie.runtime.squad.protected import is_record
from coterie.storage.errors import CoterieError
from coterie.tools.repo.edits import edited
from coterie.tools.repo.files import Document, lines_of

_LINES = 120
_MATCHES = 40
_MAP_TOKENS = 600


class MemberTools:
    def __init__(self, job: Job) -> None:
        self._job, self._desk = job, job.desk
        self._written: dict[str, int] = {}

    def allowed(self) -> list[Callable[..., object]]:
        """A read-only stage has no tool that writes, and its commands see a read-only tree."""
        reading: list[Callable[..., object]] = [self.read_file, self.search, self.outline]
        reading += [self.run_command, self.recall, self.ask_user]
        writing: list[Callable[..., object]] = [self.edit_file, self.write_file, self.delete_file]
        writing += [self.install_packages, self.record_decision]
        return reading + writing * self._job.writes

    def state(self) -> str:
        return repr(sorted(self._written.items()))

    async def read_file(self, path: str, line: int = 1) -> str:
        """Read a file from a line on."""
        lines = (await self._desk.do(self._desk.files.read, path)).lines
        start = max(line - 1, 0)
        more = f"\n[{len(lines)} lines in all; go on from line {start + _LINES + 1}]"
        shown = "\n".join(lines[start : start + _LINES]) or f"[The file has {len(lines)} lines.]"
        return shown + more * (start + _LINES < len(lines))

    async def search(self, text: str) -> str:
        """Find the lines that hold a text."""
        options = "-nIiF", "--untracked", "--no-color", "-e", text
        found = (await self._desk.do(self._desk.tree.git.maybe, "grep", *options) or "").split("\n")
        return "\n".join(line[:200] for line in found[:_MATCHES]) or "No line holds it."

    async def outline(self, subject: str) -> str:
        """List the files, classes and functions that bear on a subject."""
        return await self._desk.do((await self._desk.map()).render, subject, _MAP_TOKENS)

    async def run_command(self, command: str) -> str:
        """Run a shell command, with no network."""
        ran = await self._job.command(command)
        return f"{ran.verdict}\n{ran.output[-4000:]}"

    async def recall(self, subject: str) -> str:
        """Look up the team's decisions and lessons about a subject."""
        return await self._desk.do(recalled, self._job, subject) or "Nothing is recorded."

    async def ask_user(self, question: str) -> str:
        """Ask the user something that only they can decide."""
        return await self._job.ask_in_words(question)

    async def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace the lines `old`, which must occur once in the file, with `new`."""
        return await self._change(path, lambda document: edited(document, old, new))

    async def write_file(self, path: str, text: str) -> str:
        """Create a file, or replace all of it."""
        return await self._change(path, lambda d: d.with_lines(0, len(d.lines), lines_of(text)))

    async def delete_file(self, path: str) -> str:
        """Delete a file."""
        name = await self._desk.do(self._writable, path)
        await self._desk.do(self._desk.files.remove, path)
        self._written[name] = 0
        return f"Deleted {path}."

    async def install_packages(self, manager: Literal["pip", "npm"], packages: list[str]) -> str:
        """Install new dependencies, if the user approves."""
        ran = await self._job.install(manager, packages)
        self._written[ran.command] = ran.exit_code
        return "Installed. Add them to the manifest too." if ran.passed else ran.output[-1000:]

    async def record_decision(self, decision: str) -> str:
        """Record a choice that later work must follow, and why."""
        self._job.learn("decision", decision)
        return "Recorded."

    async def _change(self, path: str, change: Callable[[Document], Document]) -> str:
        def write() -> str:
            name, files = self._writable(path), self._desk.files
            files.write(name, document := change(files.read_or_new(name)))
            self._written[name] = hash(document.lines)
            return f"Saved {name}."

        return await self._desk.do(write)

    def _writable(self, path: str) -> str:
        name = self._desk.files.name_of(path)
        if is_record(name):
            raise CoterieError(f"{name} is one of the team's records, which only Coterie writes.")
        if name in self._job.run.locked_for(self._job.member.name):
            raise CoterieError(f"Your work on {name} was rejected. Another member must fix it.")
        if self._desk.tree.is_ignored(name):
            raise CoterieError(f"git ignores {name}, so a change to it would be lost.")
        return name
