"""HTML and Markdown, by heading."""

import re
from collections.abc import Iterator
from pathlib import Path

import lxml.html
from lxml.etree import iterwalk, strip_elements
from markdown_it import MarkdownIt

from coterie.storage.documents.formats import MAX_CHARACTERS, TOO_LONG, UnreadableError
from coterie.storage.documents.readers.lines import Line, as_heading, read_text, table_rows
from coterie.storage.documents.sentences import pieces, sentences

_HEADINGS = frozenset(["title", "h1", "h2", "h3", "h4", "h5", "h6"])
_BLOCKS = _HEADINGS | {
    *("p", "div", "br", "hr", "li", "ul", "ol", "dt", "dd", "blockquote", "pre", "address"),
    *("table", "caption", "tr", "td", "th", "section", "article", "aside", "header", "footer"),
    *("main", "figcaption", "summary", "option", "body"),
}
_UNSEEN = ("script", "style", "noscript", "template", "svg", "nav")
_FRONT_MATTER = re.compile(r"\A---\n(.{0,5000}?)\n---\n", re.DOTALL)
_EMBEDDED_FILE = re.compile(r"(?<=;base64,)[\w+/=]+")
_MAX_NESTING = 100  # Each level of a list takes two.
_MARKDOWN = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).enable("table")
_TOO_DEEP = "part of it is nested too deeply to be read; flatten that part"


def read_markdown(path: Path) -> Iterator[Line]:
    text = _EMBEDDED_FILE.sub("", _FRONT_MATTER.sub("```\n\\1\n```\n", read_text(path)))
    tokens = _MARKDOWN.parse(text[:MAX_CHARACTERS])  # Parsing takes 50 times the text's size.
    yield from _lines(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(TOO_LONG)
    if any(token.level + token.nesting >= _MAX_NESTING for token in tokens):
        raise UnreadableError(_TOO_DEEP)


def read_html(path: Path) -> Iterator[Line]:
    return _lines(read_text(path))


def _lines(html: str) -> Iterator[Line]:
    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = lxml.etree.fromstring(html.encode() + b"<p>", parser)  # It refuses an empty page.
    strip_elements(root, *_UNSEEN, with_tail=False)
    heading = ""
    held: list[str] = []
    walk = iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BLOCKS:
            yield from (Line(text, heading=heading) for text in sentences("".join(held)))
            held = []
        if event == "end":
            held.append(element.tail or "")
        elif (rows := _rows(element)) is not None:
            walk.skip_subtree()
            yield from (Line(text, heading=heading) for row in rows for text in pieces(row))
        else:
            if element.tag in _HEADINGS:
                heading = as_heading(element.text_content())
            held.append(element.text or "")
    if parser.error_log.filter_from_fatals():  # It stops there, and raises nothing.
        raise UnreadableError(_TOO_DEEP)


def _rows(element: lxml.html.HtmlElement) -> list[str] | None:
    """The lines of code, or of a table that holds data and is not there for layout."""
    if element.tag == "pre":
        return str(element.text_content()).splitlines()
    if element.tag != "table" or any(True for _ in element.iterdescendants("table", *_HEADINGS)):
        return None
    rows = [[" ".join(cell.itertext()) for cell in row] for row in element.iter("tr")]
    return [*(caption.text_content() for caption in element.iter("caption")), *table_rows(rows)]
