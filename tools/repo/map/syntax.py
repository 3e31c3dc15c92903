"""Reads a file's outline with tree-sitter."""

import functools
import importlib
import re
from pathlib import Path
from typing import get_args

import tree_sitter

from coterie import assets
from coterie.tools.repo.map.languages import SHARED_NAMES, Language
from coterie.tools.repo.map.outline import Kind, Outline, Symbol

_KINDS: tuple[Kind, ...] = get_args(Kind)
_SIGNATURE_CHARACTERS = 100
_PYTHON_DEPTH = 6  # Reaches an import in a decorated method, and spares walking each expression.
# Names that start with a capital, and others where they are called.
_NAME = re.compile(r"\b(?:[A-Z]\w+|(?<!\.)[a-z_]\w{2,}(?=\())")
_ANNOTATIONS = re.compile(r"(?:@[\w.]+(?:\([^()]*\))?\s+|#?\[[^\[\]]*\]\s+)*")
_LOOSE_SPACE = re.compile(r"(?<=[(\[]) |,? (?=[)\]])")


def outline_of(text: str, language: Language) -> Outline:
    source = text.encode()
    cursor = tree_sitter.QueryCursor(_query(language))
    if language.name == "python":
        cursor.set_max_start_depth(_PYTHON_DEPTH)
    imports, package = [], ""
    found: dict[int, tuple[tree_sitter.Node, tree_sitter.Node, Kind, str]] = {}
    for _, captures in cursor.matches(_parse(source, language).root_node):
        if "import" in captures:
            imports.append(" ".join(_text(captures["import"][0]).split()))
        elif "package" in captures:
            package = package or _text(captures["package"][0])
        else:
            kind = next(kind for kind in _KINDS if kind in captures)
            node = captures[kind][0]
            if kind != "constant" or node.start_byte not in found:
                last = captures.get("body", [node])[0]
                found[node.start_byte] = node, last, kind, _text(captures["name"][0])
    symbols: list[Symbol] = []
    around: list[tuple[int, int]] = []  # The open symbols: where each ends, and its index.
    for start, (node, last, kind, name) in sorted(found.items()):
        while around and around[-1][0] <= start:
            around.pop()
        parent = around[-1][1] if around else -1
        if parent < 0 or symbols[parent].kind == "type":
            around.append((last.end_byte, len(symbols)))
            end = last.end_point[0] + bool(last.end_point[1])
            signature = _signature(source, node, kind)
            symbols.append(Symbol(name, kind, node.start_point[0], end, parent, signature))
    names = sorted(set(_NAME.findall(text))) if language.family in SHARED_NAMES else []
    return Outline(symbols, [*dict.fromkeys(imports)], package, names)


def has_errors(text: str, language: Language) -> bool:
    return _parse(text.encode(), language).root_node.has_error


def _signature(source: bytes, node: tree_sitter.Node, kind: Kind) -> str:
    body = node.child_by_field_name("body")
    end = min(body.start_byte if body else node.end_byte, node.start_byte + 600)
    text = source[node.start_byte : end].decode(errors="ignore")
    text = _ANNOTATIONS.sub("", text, count=1)
    if body is None:
        text = text.partition("\n")[0].partition(" {")[0]
    elif "#" in text:
        text = re.sub(r"(?m)(?:^|\s)# .*", "", text)
    if kind == "constant":
        text = text.partition(" =")[0]  # The value may be long, or a secret.
    text = _LOOSE_SPACE.sub("", " ".join(text.split())).rstrip(":;={ ").removesuffix(" do")
    return text if len(text) <= _SIGNATURE_CHARACTERS else f"{text[:_SIGNATURE_CHARACTERS]}..."


def _text(node: tree_sitter.Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _parse(source: bytes, language: Language) -> tree_sitter.Tree:
    return tree_sitter.Parser(_grammar(language)).parse(source)


@functools.cache
def _grammar(language: Language) -> tree_sitter.Language:
    module, _, function = language.grammar.partition(":")
    wheel = importlib.import_module(f"tree_sitter_{module}")
    return tree_sitter.Language(getattr(wheel, function or "language")())


@functools.cache
def _query(language: Language) -> tree_sitter.Query:
    folder = Path(assets.__file__).parent / "syntax"
    texts = ((folder / f"{name}.scm").read_text("utf-8") for name in language.queries.split())
    return tree_sitter.Query(_grammar(language), "\n".join(texts))
