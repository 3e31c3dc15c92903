"""The sections and tables of the Markdown files that teams keep."""

import re

_FENCED = re.compile(r"(?ms)^(```|~~~).*?^\1|<!--(?:(?!<!--).)*?-->")


def sections(text: str) -> dict[str, str]:
    """By their `##` headings, in lower case. Those with one heading are joined."""
    pieces = re.split(r"(?m)^ {0,3}##[ \t]+(.*)$", _FENCED.sub("", text))
    found: dict[str, str] = {}
    for heading, body in zip(pieces[1::2], pieces[2::2], strict=True):
        name = " ".join(heading.replace("->", "→").strip("#: \t").casefold().split())
        found[name] = found.get(name, "") + body
    return found


def rows(text: str) -> list[dict[str, str]]:
    """Of the tables in a text, by their headers in lower case."""
    found: list[dict[str, str]] = []
    header: list[str] = []
    for line in text.split("\n"):
        cells = [plain(cell) for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
        if "|" not in line:
            header = header if not line.strip() else []
        elif not header:
            header = [cell.casefold() for cell in cells]
        elif any(cell.strip(":- ") for cell in cells):
            found.append(dict(zip(header, cells, strict=False)))
    return found


def plain(cell: str) -> str:
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", cell).replace("`", "").replace("**", "")
    return "" if text.strip() in ("—", "-") else text.strip().replace("\\|", "|")


def one_line(text: str) -> str:
    """So that a member's words cannot start a heading or a field."""
    return " ".join(text.split())
