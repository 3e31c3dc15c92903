"""`COMPUTE_SQUAD_LOG.md`, in its 4.x form. It reports a run and never steers one. Blocks."""

import itertools
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from coterie.runtime.squad.records.markdown import one_line
from coterie.runtime.squad.state import Goal, Plan, Todo
from coterie.runtime.squad.store import slug
from coterie.storage.errors import CoterieError
from coterie.tools.repo.files import Files

LOG = "COMPUTE_SQUAD_LOG.md"
ARCHIVE = "compute-squad-archive"
Fields = Mapping[str, str | Iterable[str]]  # A field is one line, or a list under its name.


def timestamp(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def append(files: Files, heading: str, moment: float, fields: Fields) -> None:
    """A field whose name is empty holds lines that code wrote, such as a table's."""
    lines = [f"## {heading}", f"Timestamp: {timestamp(moment)}"]
    for name, value in fields.items():
        if isinstance(value, str):
            lines.append(f"{name}: {one_line(value) or 'none'}")
        elif name:
            items = [f"- {_item(item)}" for item in value]
            lines += [f"{name}:", *(items or ["- none"])]
        else:
            lines += map(one_line, value)
    files.append(LOG, "\n".join(lines) + "\n\n")


def archive_target(files: Files) -> str:
    run = re.search(r"(?m)^Run: *(\S+)", files.text(LOG))
    moments = (datetime.now(UTC) + timedelta(seconds=n) for n in itertools.count())
    name = slug(run[1], 80) if run else "norun"
    names = (f"{ARCHIVE}/COMPUTE_SQUAD_LOG_{m:%Y-%m-%d_%H%M%S}_{name}.md" for m in moments)
    return next(name for name in names if not files.exists(name))


def archive(files: Files, target: str | None = None) -> str:
    """The log is emptied only once a new file holds the same bytes. Returns that file, if any."""
    log = files.root / files.name_of(LOG)
    if not log.is_file() or not (content := log.read_bytes()).strip():
        return ""
    target = target or archive_target(files)
    copy = files.root / files.name_of(target)
    copy.parent.mkdir(exist_ok=True)
    with copy.open("xb") as file:
        file.write(content)
    if copy.read_bytes() != content:
        raise CoterieError(f"{target} does not match the log, which is left as it is.")
    log.write_bytes(b"")
    return target


def logged_plan(files: Files) -> tuple[Goal, Plan, str | None] | None:
    """The goal, plan and base commit of an open run that another program logged."""
    entries: dict[str, str] = dict(
        re.findall(r"(?ms)^## (.*?) *$(.*?)(?=^## |\Z)", files.text(LOG))
    )
    goal, plan = entries.get("Goal — Locked", ""), entries.get("PM — Plan", "")
    text = re.search(r"(?m)^Goal: *(.+)", goal)
    if not (text and plan):
        return None
    orders = dict(re.findall(r"(?m)^[^\w\n]*(WO-\d+)\W+(.+)", plan))
    todos = tuple(Todo(title) for title in orders.values()) or (Todo(text[1]),)
    criteria = re.findall(r"(?m)^- AC\d+: *(.+)", goal)
    base = re.search(r"(?m)^Base: *([0-9a-f]{7,64})\b", entries.get("Status", ""))
    return Goal(text[1], tuple(criteria)), Plan("", todos), base[1] if base else None


def _item(text: str) -> str:
    """Other readers count a failure for each item that starts with "rerun:"."""
    line = one_line(text)
    return f'"{line}"' if re.match(r"(?i)rerun:|needs-human:", line) else line
