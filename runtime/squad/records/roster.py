"""The team in `.squad/`: who is on it, who takes which work, and what each has learned. Blocks."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from coterie.runtime.squad.prompts import asset
from coterie.runtime.squad.records.markdown import one_line, plain, rows, sections
from coterie.storage.errors import CoterieError
from coterie.tools.repo.files import MAX_FILE_BYTES, Files, lines_of

MAX_RECORD_BYTES = 100 * MAX_FILE_BYTES  # Decisions and histories only grow.
_ROSTERS = ("members", "team roster", "roster", "team members", "agents")
_ROUTES = ("routing table", "work type → agent", "work type rules")
_NEVER_TASKED = ("scribe", "ralph")
_OFF_DUTY = re.compile(r"(?i)silent|monitor|inactive|retired|alumni")
_UNION = ("decisions.md", "agents/*/history.md", "log/**", "orchestration-log/**")
_UNTRACKED = ("orchestration-log", "log", "decisions/inbox", "sessions", ".scratch", ".cache")


@dataclass(frozen=True, slots=True)
class Seat:
    name: str
    role: str
    folder: str

    @property
    def charter(self) -> str:
        return f"{self.folder}/charter.md"

    @property
    def history(self) -> str:
        return f"{self.folder}/history.md"


@dataclass(frozen=True, slots=True)
class Rule:
    member: str  # A name or a role, perhaps with an emoji.
    keywords: tuple[str, ...] = ()
    module: str = ""


def team_folder(files: Files) -> str:
    older = files.exists(".ai-team/team.md") and not files.exists(".squad/team.md")
    return ".ai-team" if older else ".squad"


def keeps_state_elsewhere(files: Files) -> bool:
    """Squad can keep decisions and histories off the branch, and the copies here are then stale."""
    with suppress(ValueError, AttributeError, RecursionError):
        backend = json.loads(files.text(".squad/config.json")).get("stateBackend", "local")
        return backend not in ("local", "worktree")
    return False


def seats(files: Files) -> list[Seat]:
    """Those who can be given work."""
    home = team_folder(files)
    parts = sections(files.read_or_new(f"{home}/team.md").text)
    listing = "\n".join(parts[name] for name in _ROSTERS if name in parts)
    folders = {
        path.split("/")[2].casefold(): path
        for path in files.matching(f"{home}/agents/*/charter.md")
    }
    found: dict[str, Seat] = {}
    for row in rows(listing) or _blocks(listing):
        name = re.sub(r"^[^\w@]+|\W+$", "", row.get("name", ""))
        if name[:1] in ("", "@") or name.casefold() in _NEVER_TASKED:
            continue
        key = re.sub(r"\W+", "-", name.casefold())
        written = row.get("charter", "")
        charter = written if written in folders.values() else folders.get(key)
        folder = charter.removesuffix("/charter.md") if charter else f"{home}/agents/{key}"
        if not _OFF_DUTY.search(row.get("status", "")):
            found.setdefault(key, Seat(name, row.get("role", ""), folder))
    return [*found.values()]


def rules(files: Files) -> list[Rule]:
    parts = sections(files.text(f"{team_folder(files)}/routing.md"))
    found = [
        Rule(row.get("primary", ""), module=row.get("module", "").rstrip("*/"))
        for row in rows(parts.get("module ownership", ""))
    ]
    for row in (row for name in _ROUTES for row in rows(parts.get(name, ""))):
        member = row.get("route to") or row.get("agent") or row.get("primary agent") or ""
        words = re.split(r"[,;]", f"{row.get('work type', '')},{row.get('examples', '')}")
        found.append(Rule(member, tuple(word.strip() for word in words if word.strip())))
    return [rule for rule in found if rule.member and "{" not in rule.member]


def init_team(files: Files, project: str) -> bool:
    """Write a ready team, unless there is one. No file that exists loses a line."""
    if seats(files):
        return False
    home, ready = team_folder(files), asset("team.toml")
    routes = []
    for member in ready["members"]:
        add_member(files, member["name"], member["role"], project)
        routes.append(f"| {member['role']} | {member['name']} | {member['keywords']} |")
    _add_rows(files, f"{home}/routing.md", ready["routing"], _ROUTES[:1], routes)
    if not files.exists(f"{home}/decisions.md"):
        files.write_text(f"{home}/decisions.md", ready["decisions"])
    for name, wanted in (
        (".gitattributes", [f"{home}/{pattern} merge=union" for pattern in _UNION]),
        (".gitignore", [f"{home}/{folder}/" for folder in _UNTRACKED]),
    ):
        present = {line.strip() for line in files.read_or_new(name).lines}
        files.append(name, "\n".join(line for line in wanted if line not in present))
    return True


def add_member(files: Files, name: str, role: str, project: str) -> None:
    if not re.fullmatch(r"\w[\w -]{0,39}", name):
        raise CoterieError("A member's name is up to 40 letters, digits, spaces and hyphens.")
    home, ready = team_folder(files), asset("team.toml")
    about = next((m for m in ready["members"] if m["name"] == name), ready["specialist"])
    values = about | {"name": name, "role": role, "project": one_line(project)}
    seat = Seat(name, role, f"{home}/agents/{re.sub(r'\W+', '-', name.casefold())}")
    for path, template in ((seat.charter, "charter"), (seat.history, "history")):
        if not files.exists(path):
            files.write_text(path, ready[template].format(**values))
    row = f"| {name} | {role} | `{seat.charter}` | ✅ Active |"
    _add_rows(files, f"{home}/team.md", ready["team"].format(**values), _ROSTERS[:1], [row])


def add_learning(files: Files, seat: Seat, text: str) -> None:
    document = files.read_or_new(seat.history, MAX_RECORD_BYTES)
    headings = [n for n, line in enumerate(document.lines) if line.startswith("## ")]
    entry = ["", f"### {date.today()}", one_line(text).lstrip("# ")]
    own = [n for n in headings if document.lines[n].casefold().startswith("## learnings")]
    end = next((n for n in headings if own and n > own[-1]), len(document.lines))
    new = entry if own else ["", "## Learnings", *entry]
    files.write(
        seat.history, document.with_lines(end, end, new + [""] * (end < len(document.lines)))
    )


def is_team_path(path: str) -> bool:
    return path.startswith((".squad/", ".ai-team/"))


def _add_rows(
    files: Files, path: str, fresh: str, headings: tuple[str, ...], new: list[str]
) -> None:
    """To the table under one of the headings, or to a new section as `fresh` has it."""
    if not files.exists(path):
        files.write_text(path, fresh)
    header = next(line for line in lines_of(fresh) if line.startswith("|"))
    lines = files.read(path).lines
    starts = [n for n, line in enumerate(lines) if line.casefold().strip("# ") in headings]
    end = starts[-1] + 1 if starts else len(lines)
    while end < len(lines) and not lines[end].strip():
        end += 1
    if lines[end : end + 1] != (header,):
        files.append(path, "\n" + fresh[fresh.index("## ") :] + "\n".join(new))
        return
    while end < len(lines) and lines[end].startswith("|"):
        end += 1
    files.write(path, files.read(path).with_lines(end, end, new))


def _blocks(listing: str) -> list[dict[str, str]]:
    """A `### Name` for each member, over bullets."""
    pieces = re.split(r"(?m)^### +(.*)$", listing)
    return [
        {
            key.casefold(): value
            for key, value in re.findall(r"(?m)^[^\w\n]*(\w+): *(.*)", plain(body))
        }
        | {"name": plain(name)}
        for name, body in zip(pieces[1::2], pieces[2::2], strict=True)
    ]
