"""`.squad/decisions.md` and its inbox. Nothing that is there is ever rewritten. Blocks."""

import re
from datetime import date

from coterie.runtime.squad.records.markdown import one_line
from coterie.runtime.squad.records.roster import (
    MAX_RECORD_BYTES,
    keeps_state_elsewhere,
    team_folder,
)
from coterie.runtime.squad.state import Lesson, headline
from coterie.runtime.squad.store import slug
from coterie.storage.files import unused_name
from coterie.tools.repo.files import Files

_HEADING = re.compile(r"(?m)^(#{1,3}) +(.*)$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:-]+Z?)?:? *")
_MARKS = r"[^\w\n]*+"  # Bullets and emphasis. Crossing lines would take quadratic time.
_SIGNED = re.compile(rf"(?im)^{_MARKS}(?:By|Author):.*\n?")
_WHAT = re.compile(rf"(?ims)^{_MARKS}What:\**(.*?)(?=^{_MARKS}(?<=\*\*)\w+:\*\*|\Z)")
_SUPERSEDED = re.compile(rf"(?im)^{_MARKS}Status:\W*(?:superseded|rejected|withdrawn)")


def in_force(files: Files) -> list[str]:
    """Oldest first, each as one line. Those still in the inbox count too."""
    if keeps_state_elsewhere(files):
        return []
    home = team_folder(files)
    merged = files.read_or_new(f"{home}/decisions.md", MAX_RECORD_BYTES).text
    texts = [merged, *map(files.text, files.matching(f"{home}/decisions/inbox/*.md"))]
    return [decision for text in texts for decision in parse_decisions(text)]


def parse_decisions(text: str) -> list[str]:
    pieces = _HEADING.split(text)
    blocks: list[list[str]] = []
    within = False  # A pasted document, whose own headings are not decisions.
    for level, title, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        document = title.casefold().startswith("decision:")
        if (
            document
            or _DATE.match(title)
            or _SIGNED.search(body)
            or (level == "###" and not within)
        ):
            blocks.append([_DATE.sub("", title, count=1), body])
            within = document or level != "###" or not _WHAT.search(body)
        elif title.casefold() in ("active decisions", "governance"):
            within = False
        elif within:
            blocks[-1].append(f"{title}:{body}")
    whole = ((title, "".join(parts)) for title, *parts in blocks)
    return [_gist(title, body) for title, body in whole if not _SUPERSEDED.search(body)]


def drop(files: Files, decision: Lesson, why: str) -> None:
    """Into the inbox, under a name that no other decision has."""
    stem = f"{team_folder(files)}/decisions/inbox/{slug(decision.by)}-{slug(decision.text, 50)}"
    files.write_text(
        unused_name(stem, files.exists, ".md"),
        f"### {date.today()}: {headline(decision.text)}\n**By:** {one_line(decision.by)}\n"
        f"**What:** {one_line(decision.text)}\n**Why:** {one_line(why)}\n",
    )


def merge_inbox(files: Files) -> None:
    home = team_folder(files)
    log = f"{home}/decisions.md"
    for path in files.matching(f"{home}/decisions/inbox/*.md"):
        block = files.read(path).text.strip()
        if block not in files.read_or_new(log, MAX_RECORD_BYTES).text:
            files.append(log, f"\n{block}\n")
        files.remove(path)


def _gist(title: str, body: str) -> str:
    what = _WHAT.search(body)
    return one_line(what[1] if what else f"{title}. {_SIGNED.sub('', body)}")[:600]
