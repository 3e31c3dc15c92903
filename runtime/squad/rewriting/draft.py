"""One narrow question about a target, and the file that an answer to it makes."""

import ast
import re
import sys
import warnings
from dataclasses import dataclass
from typing import Literal

from coterie.runtime.squad.prompts import paragraphs, prompt
from coterie.runtime.squad.rewriting.target import Target, header_size
from coterie.runtime.squad.wording import may_change_header
from coterie.tools.repo.checks import Checked, is_test
from coterie.tools.repo.edits import indent_of
from coterie.tools.repo.files import Document, lines_of
from coterie.tools.repo.map.languages import language_of
from coterie.tools.repo.map.ranking import code_names_in, identifiers_in
from coterie.tools.repo.map.repo_map import RepoMap
from coterie.tools.repo.map.syntax import has_errors

# A model that sees faulty code tends to copy it, and one that sees a failure to fit only that.
Angle = Literal["afresh", "informed", "repair"]
_CONTEXT_CHARACTERS = 700
_FAILURE_CHARACTERS = 360
TASK_CHARACTERS = 3000
_IMPORT = re.compile(r"(?:import|from|use|using|require|#include)\b|const .*require\(")
_CLOSER = re.compile(r"[})\]]|end\b")
# A function that ends the process with status 0 would pass any check.
_CHEAT = re.compile(r"\b(?:_?exit|quit|SystemExit|[Ss]kip(?:Test)?|xfail)\b")
_TELLING = re.compile(
    r"^(?:E |> )|Error\b|\bassert|(?i:^\s*(?:expected|actual|received|left|right)\b)"
)


@dataclass(frozen=True, slots=True)
class Draft:
    target: Target
    document: Document
    question: str
    begun: str  # The code that the reply is made to start with.
    indent: str

    @property
    def opening(self) -> str:
        """It ends before a line break, which a tokenizer joins to the indent that follows."""
        if self.target.is_prose:
            return 'It should say: "'
        return f"```{self.target.language}" + (f"\n{self.begun}" if self.begun else "")

    @property
    def max_tokens(self) -> int:
        old = self.document.lines[self.target.start : self.target.end]
        return 260 + max(len("\n".join(old)) - len(self.begun), 0) // 2

    def is_whole(self, reply: str) -> bool:
        return self._code(reply)[1]

    def applied(self, reply: str) -> Document | None:
        """None if the reply cannot be right."""
        target, (lines, _) = self.target, self._code(reply)
        while lines and not lines[-1].strip():
            lines.pop()
        old = self.document.lines[target.start : target.end]
        body, before = "\n".join(lines), "\n".join(old)
        if len(_CHEAT.findall(body)) > len(_CHEAT.findall(before)) or body.strip() == self.begun:
            return None
        if target.kind == "lines" and 2 * len(lines) < len(old):
            return None
        new = [self.indent + line if line.strip() else "" for line in lines]
        if target.kind == "new" and self.document.lines:
            new = [""] * (1 + (target.language == "python" and not self.indent)) + new
        document = self.document.with_lines(target.start, target.end, new)
        if target.language == "python":
            document = _with_imports(document, body)
        return document if _parses(document, target) or not _parses(self.document, target) else None

    def _code(self, reply: str) -> tuple[list[str], bool]:
        """The lines so far, and whether the code has ended."""
        if self.target.is_prose:
            said, *rest = re.split(r'"(?=\s|$)|\n', reply.lstrip(), maxsplit=1)
            return [said], bool(rest)
        lines = (self.begun + reply).removeprefix("\n").split("\n")
        for number in range(self.begun.count("\n") + bool(self.begun), len(lines)):
            line, is_finished = lines[number], number < len(lines) - 1
            if line.lstrip().startswith("```"):
                return lines[:number], True
            if not self.begun or not line[:1].strip() or (len(line) < 5 and not is_finished):
                continue
            if not _CLOSER.match(line):
                # What follows a function is examples of its use, unless it is a helper.
                called = re.match(r"def (\w+)\(", line)
                if line.startswith("def ") and not (called or is_finished):
                    continue
                if not (
                    called
                    and called[1] != self.target.name
                    and f"{called[1]}(" in "".join(lines[:number])
                ):
                    return lines[:number], True
            elif (
                is_finished and self.target.language != "python" and not line.rstrip().endswith("{")
            ):
                return lines[: number + 1], True
        return lines, False


def draft(repo_map: RepoMap, target: Target, task: str, checked: Checked, angle: Angle) -> Draft:
    """Blocks."""
    document = repo_map.files.read_or_new(target.path)
    old = document.lines[target.start : target.end]
    indent = (
        indent_of(old[0]) if old and target.name else _member_indent(repo_map, target, document)
    )
    code = [line.removeprefix(indent) for line in old]
    values = {"name": target.name or target.path, "path": target.path, "language": target.language}
    failure = _failure(checked) if angle != "afresh" and target.suspected else ""
    failure = failure and prompt("failure", failure=failure)
    begun, size = "", header_size(code, target.language) if target.kind == "function" else 0
    if size and (target.stub or not may_change_header(task)):
        begun = "\n".join(code[:size])
    elif target.kind == "function" and "renam" not in task.casefold():
        begun = "".join(code[0].partition(target.name)[:2])
    elif (
        target.kind == "new"
        and target.language == "python"
        and (target.name or is_test(target.path))
    ):
        begun = f"{'class' if target.name[:1].isupper() else 'def'} {target.name or 'test'}"
    if target.is_prose:
        asked = [prompt("paragraph", **values)]
    elif target.kind == "new":
        asked = [failure, prompt("tests" if is_test(target.path) else "create", **values)]
    elif size and (target.stub or (angle != "repair" and target.suspected)):
        asked = [failure, prompt("complete", **values)]
    else:
        now = prompt("repair", code="\n".join(code), **values)
        asked = [now, failure, prompt("fix" if failure else "change", **values)]
    context = _context(repo_map, target, document, task)
    context = context and f"```{target.language}\n{context}\n```"
    return Draft(
        target, document, paragraphs(task[:TASK_CHARACTERS], context, *asked), begun, indent
    )


def _context(repo_map: RepoMap, target: Target, document: Document, task: str) -> str:
    """The file's imports, its own class, and the definitions that the code may need."""
    if target.path not in repo_map.outlines or not (target.name or target.kind == "new"):
        return ""
    own_code = "\n".join(document.lines[target.start : target.end])
    used = identifiers_in(own_code) | code_names_in(task)
    lines = [line for line in document.lines[:60] if _IMPORT.match(line)][:8]
    for path in (target.path, *sorted(repo_map.graph[target.path])[:8]):
        text, symbols = lines_of(repo_map.files.text(path)), repo_map.outlines[path].symbols
        for symbol in symbols:
            owner = symbols[symbol.parent].name if symbol.parent >= 0 else ""
            sibling = path == target.path and owner == target.owner and bool(owner or target.stub)
            code = text[symbol.start : symbol.end]
            if (path, symbol.name, owner) == (target.path, target.name, target.owner):
                continue
            if (path, symbol.name) == (target.path, target.owner):
                lines.append(code[0])
            elif sibling or symbol.name in used:
                short = symbol.kind != "type" and len(code) <= (8 if sibling else 4)
                lines += code if short else [f"{indent_of(code[0])}{symbol.signature} ..."]
    return "\n".join([*lines, ""])[:_CONTEXT_CHARACTERS].rpartition("\n")[0]


def _failure(checked: Checked) -> str:
    lines = [line for line in checked.output.split("\n") if line.strip()]
    telling = [
        re.sub(r"^[E>] +| at 0x\w+", "", line.strip())
        for line in lines
        if _TELLING.search(line) and not line.startswith("FAILED") and "NotImplemented" not in line
    ]
    return "\n".join(dict.fromkeys(telling or lines[-4:]))[:_FAILURE_CHARACTERS]


def _member_indent(repo_map: RepoMap, target: Target, document: Document) -> str:
    if not target.owner:
        return ""
    inside = [
        s
        for s in repo_map.outlines[target.path].symbols
        if s.start < target.start and s.parent >= 0
    ]
    return indent_of(document.lines[inside[-1].start]) if inside else "    "


def _with_imports(document: Document, body: str) -> Document:
    """A model that is handed a function's first line has nowhere to import what it uses."""
    text = document.text
    missing = [
        name
        for name in sorted(
            set(re.findall(r"(?<![\w.])([a-z]+)\.\w", body)) & sys.stdlib_module_names
        )
        if not re.search(
            rf"\b(?:import|as|for) [\w, ]*\b{name}\b|[(,] *{name} *[,):=]|\b{name} *=", text
        )
    ]
    if not missing or not (tree := _tree(text)):
        return document
    first = next((node for node in tree.body if not _comes_first(node)), tree.body[-1])
    line = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
    gap = [""] * 2 * (not isinstance(first, ast.Import | ast.ImportFrom))
    return document.with_lines(line, line, [*(f"import {name}" for name in missing), *gap])


def _comes_first(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) or getattr(node, "module", "") == "__future__"


def _tree(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError, ValueError, RecursionError:
        return None


def _parses(document: Document, target: Target) -> bool:
    if target.language == "python":
        return _tree(document.text) is not None
    return not (language := language_of(target.path)) or not has_errors(document.text, language)


def essence(document: Document, target: Target) -> str:
    """The same for two versions that differ only in comments and layout."""
    tree = _tree(document.text) if target.language == "python" and target.suspected else None
    return f"{target.path} {hash(ast.dump(tree) if tree else document.text.strip())}"
