"""A missing edge case in Python: the model writes one `if`, and the function stays behind it.

A small model that has to copy the whole function loses more than it adds.
"""

import re
from dataclasses import dataclass

from coterie.runtime.squad.prompts import paragraphs, prompt
from coterie.runtime.squad.rewriting.draft import TASK_CHARACTERS, Draft
from coterie.runtime.squad.rewriting.target import Target, header_size
from coterie.tools.repo.edits import indent_of
from coterie.tools.repo.files import Document

_EDGE = re.compile(r"(?i)\b(?:zero|0|empty|blank|none|null|negative)\b")
# A condition that spells out a longer value would fit the task's example and nothing else.
_SPELLED_OUT = re.compile(r"""\d\d|(['"])(?:(?!\1).){2,}\1""")


@dataclass(frozen=True, slots=True)
class Guard(Draft):
    body: tuple[str, ...]

    @property
    def max_tokens(self) -> int:
        return 40

    def _code(self, reply: str) -> tuple[list[str], bool]:
        *header, _ = self.begun.split("\n")
        condition, *rest = (self.begun + reply).split("\n")[len(header) :]
        if _SPELLED_OUT.search(condition):
            return [self.begun], True
        return [*header, condition, *rest[:1], *self.body], len(rest) > 1


def guard(document: Document, target: Target, task: str) -> Guard | None:
    """None unless the task speaks of an edge case."""
    if not (target.kind == "function" and target.language == "python" and _EDGE.search(task)):
        return None
    old = document.lines[target.start : target.end]
    indent = indent_of(old[0])
    code = [line.removeprefix(indent) for line in old]
    size = header_size(code, target.language)
    if target.stub or not size or not (first := next(filter(str.strip, code[size:]), "")):
        return None
    question = paragraphs(task[:TASK_CHARACTERS], prompt("guard", name=target.name))
    begun = "\n".join([*code[:size], f"{indent_of(first)}if"])
    return Guard(target, document, question, begun, indent, tuple(code[size:]))
