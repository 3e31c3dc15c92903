"""What a member is told before its task: a small part always, and the rest on demand. Blocks."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from coterie.runtime.squad.job import Job
from coterie.runtime.squad.prompts import listed, paragraphs
from coterie.runtime.squad.records import decisions
from coterie.runtime.squad.records.markdown import sections
from coterie.runtime.squad.records.memory import Memory
from coterie.tools.repo.files import Files
from coterie.tools.repo.map.ranking import words_in

_GUIDES = ("agents.md", "claude.md", "conventions.md")
_LESSONS = 5
_SHARED_WORDS = 2  # With a subject, for a lesson to bear on it.


def briefing(job: Job, subject: str, paths: Sequence[str], room: int, *, whole: bool) -> str:
    """What all members share comes first, so that it is evaluated once. `room` is in characters."""
    files, member = job.desk.files, job.member
    memory = Memory(files)
    rules = [*memory.conventions(paths), *_decisions(job, memory)]
    charter = member.charter if whole else sections(member.charter).get("how i work", "")
    return paragraphs(
        "\n\n".join(_within(_guides(files, paths), subject, room)),
        listed("Follow these decisions:", _within(rules, subject, room // 2)),
        listed("The user said:", job.run.told),
        listed("Lessons from earlier work:", _bearing(_lessons(job, memory), subject, room // 3)),
        (charter.strip() or member.charter)[:room],
    )


def recalled(job: Job, subject: str) -> str:
    files = job.desk.files
    memory, solutions = Memory(files), files.matching("docs/solutions/**/*.md")[-200:]
    known = [*_decisions(job, memory), *_lessons(job, memory), *map(files.text, solutions)]
    return "\n\n".join(_bearing(known, subject, 4000, least=1))


def _guides(files: Files, paths: Sequence[str]) -> list[str]:
    """The paragraphs of the guides at the root, and in each folder above these files."""
    folders = {"."} | {str(folder) for path in paths for folder in PurePosixPath(path).parents}
    guides = [
        f"{folder}/{entry.name}"
        for folder in sorted(folders)
        if (files.root / folder).is_dir()
        for entry in sorted((files.root / folder).iterdir())
        if entry.name.casefold() in _GUIDES
    ]
    parts = (part.strip() for g in guides for part in re.split(r"\n\s*\n", files.text(g)))
    return [*dict.fromkeys(filter(None, parts))]


def _decisions(job: Job, memory: Memory) -> list[str]:
    unmerged = (*job.engine.inherited, *job.run.lessons)
    recent = [lesson.text for lesson in unmerged if lesson.kind == "decision"]
    return [
        *dict.fromkeys([*decisions.in_force(job.desk.files), *memory.texts("decisions"), *recent])
    ]


def _lessons(job: Job, memory: Memory) -> list[str]:
    own = re.split(r"(?m)^#+ .*\n", job.member.history)
    unmerged = [lesson.text for lesson in job.engine.inherited if lesson.kind != "decision"]
    known = [*memory.texts("patterns"), *memory.texts("gotchas"), *memory.texts("notes"), *own]
    return [*dict.fromkeys(text.strip() for text in (*known, *unmerged) if text.strip())]


def _bearing(items: list[str], subject: str, room: int, least: int = _SHARED_WORDS) -> list[str]:
    words = words_in(subject)
    shared = {item: len(words & words_in(item)) for item in items}
    best = sorted(items, key=shared.__getitem__)[::-1][:_LESSONS]
    return _within(
        [item for item in best if shared[item] >= max(min(least, len(words)), 1)], subject, room
    )


def _within(items: list[str], subject: str, room: int) -> list[str]:
    """All of them if they fit; else those closest to the subject, and then the latest."""
    words, kept = words_in(subject), dict[str, str]()
    for item in sorted(items, key=lambda item: len(words & words_in(item)))[::-1]:
        if len(item) <= room or not kept:
            kept[item] = item[:room]
            room -= len(kept[item])
    return [kept[item] for item in items if item in kept]
