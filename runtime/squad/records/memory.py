"""`.pi/workflow-memory.json`, and the plans and solutions kept beside it. Blocks."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from coterie.runtime.squad.records.markdown import one_line
from coterie.runtime.squad.state import Lesson, Plan
from coterie.runtime.squad.store import slug
from coterie.storage.errors import CoterieError
from coterie.storage.files import unused_name
from coterie.tools.repo.files import Files
from coterie.tools.repo.map.ranking import words_in

MEMORY = ".pi/workflow-memory.json"
_OVERFLOW = "docs/solutions/general"
_LISTS = (
    "conventions",
    "rules",
    "workflows",
    "currentWork",
    "notes",
    "patterns",
    "gotchas",
    "decisions",
)
_MOST_ENTRIES = 50
_SAME_PATTERN = 0.8


class Memory:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.damage = ""
        self._stored: dict[str, Any] = {}
        try:
            stored = json.loads(files.read_or_new(MEMORY).text.strip() or "{}")
            if not isinstance(stored, dict):
                raise ValueError("it holds no object")
            self._stored = stored
        except (ValueError, RecursionError, CoterieError) as error:
            self.damage = f"{MEMORY} is damaged ({error})"

    def texts(self, name: str) -> list[str]:
        entries = (e.get("text") if isinstance(e, dict) else e for e in _list(self._stored, name))
        return [entry for entry in entries if isinstance(entry, str)]

    def conventions(self, paths: Sequence[str]) -> list[str]:
        """The general ones, and the rules for these files."""
        sources = [self._stored]
        for name in self._files.matching(".pi/conventions/*.json"):
            with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
                module = json.loads(self._files.text(name))
                if any(path.startswith(module["path"].rstrip("/") + "/") for path in paths):
                    sources.append(module)
        found = [text for source in sources for text in _list(source, "conventions")]
        rules = (r for source in sources for r in _list(source, "rules") if isinstance(r, dict))
        found += [
            r.get("rule") for r in rules if any(_matches(str(r.get("pattern")), p) for p in paths)
        ]
        return [text for text in found if isinstance(text, str)]

    def add(self, lessons: Iterable[Lesson]) -> str:
        """Returns what the user should know, if anything."""
        files, notice = self._files, ""
        if self.damage and files.exists(MEMORY):
            aside = unused_name(f"{MEMORY}.damaged", files.exists)
            (files.root / files.name_of(MEMORY)).rename(files.root / aside)
            notice = f"{self.damage}. It is kept as {aside}."
        stored: dict[str, Any] = {name: [] for name in _LISTS} | self._stored
        pushed_out = []
        for lesson in lessons:
            name = f"{lesson.kind}s"
            if not isinstance(stored[name], list):
                stored[name] = [stored[name]] if stored[name] else []
            entries = stored[name]
            if lesson.kind == "pattern":
                _count(entries, lesson.text)
            elif lesson.text not in entries:
                entries.append(lesson.text)
            if len(entries) > _MOST_ENTRIES:  # Pi's limit. The oldest moves to a document.
                pushed_out.append(json.dumps(entries.pop(0), ensure_ascii=False))
        if pushed_out:
            files.append(f"{_OVERFLOW}/{date.today()}-older-lessons.md", "\n".join(pushed_out))
        files.write_text(MEMORY, json.dumps(stored, indent="\t", ensure_ascii=False))
        return notice


def extra_criteria(files: Files) -> list[str]:
    texts = (files.text(path).strip() for path in files.matching("docs/checks/*.[mM][dD]"))
    return [text for text in texts if text]


def write_plan(files: Files, title: str, plan: Plan) -> None:
    todos = "".join(
        f"\n## TODO #{number}: {one_line(todo.title)}\n"
        + "".join(f"- `{path}`\n" for path in todo.files)
        for number, todo in enumerate(plan.todos, 1)
    )
    files.write_text(
        unused_name(f"docs/plans/{date.today()}-{slug(title)}", files.exists, ".md"),
        f"{_front_matter(title)}workflow: true\n---\n\n{one_line(plan.approach)}\n{todos}",
    )


def write_solution(files: Files, title: str, run_id: str, body: str) -> None:
    files.write_text(
        unused_name(f"{_OVERFLOW}/{date.today()}-{slug(title)}", files.exists, ".md"),
        f"{_front_matter(title)}workflowId: {run_id}\ntype: solution\ncategory: general\n"
        f"severity: medium\n---\n\n{body}\n",
    )


def _front_matter(title: str) -> str:
    return f"---\ntitle: {json.dumps(one_line(title), ensure_ascii=False)}\ndate: {date.today()}\n"


def _count(patterns: list[Any], text: str) -> None:
    words = words_in(text)
    for index, known in enumerate(patterns):
        entry = known if isinstance(known, dict) else {"text": known, "count": 1}
        others = words_in(str(entry.get("text")))
        alike = len(words & others) > _SAME_PATTERN * len(words | others)
        if (alike or entry.get("text") == text) and isinstance(entry.get("count"), int):
            patterns[index] = entry | {"count": entry["count"] + 1}
            return
    patterns.append({"text": text, "count": 1})


def _list(stored: dict[str, Any], name: str) -> list[Any]:
    value = stored.get(name)
    return value if isinstance(value, list) else []


def _matches(pattern: str, path: str) -> bool:
    if pattern.endswith("/"):
        return path.startswith(pattern)
    if pattern.startswith("*."):
        return path.endswith(pattern[1:])
    return PurePosixPath(path).full_match(pattern)
