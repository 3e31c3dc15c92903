"""What the words of a message say about its place in a conversation."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files

_PHRASES = tomllib.loads(
    files("coterie.assets").joinpath("routing/conversation.toml").read_text(encoding="utf-8")
)
FOLLOW_UPS: list[str] = _PHRASES["follow_ups"]

# Only the two ends of a text are ever read, so no size of paste or reply slows routing down.
_END_CHARACTERS = 300


def _any_of(phrases: Iterable[str]) -> str:
    longest_first = sorted(phrases, key=len, reverse=True)
    choices = "|".join(re.escape(phrase).replace("'", "['’]?") for phrase in longest_first)
    return rf"(?<!\w)(?:{choices})(?![\w'’])"


def _pattern(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE)


def _run_of(*kinds: str) -> re.Pattern[str]:
    phrase = _any_of(phrase for kind in kinds for phrase in _PHRASES[kind])
    return _pattern(rf"\W*+(?:{phrase}\W*+)*+")


_ANSWER, _FILLER = _any_of(_PHRASES["answers"]), _any_of(_PHRASES["fillers"])
_OPENS_WITH_ANSWER = _pattern(rf"\W*+(?:(?!{_ANSWER}){_FILLER}\W*+)*+{_ANSWER}")
_SMALL_WORDS = _run_of("answers", "fillers")
_PLEASANTRIES = _run_of("answers", "fillers", "greetings")
_REMARKS = _run_of("fillers", "greetings", "partings", "remarks")
_PARTING = _run_of("fillers", "greetings", "partings")
_QUESTION = _pattern(rf"^{_any_of(_PHRASES['question_words'])}|[?？؟]$")
_VERB = _pattern(
    rf"(?:{_any_of(_PHRASES['polite_openings'])} )*+"
    rf"(?!{_any_of([*_PHRASES['not_verbs'], *_PHRASES['question_words']])})(\w+)"
)
_REFERENCE = _pattern(f"{_any_of(_PHRASES['references'])}|^{_any_of(_PHRASES['connectives'])}")
_REQUEST = _pattern(_any_of(_PHRASES["requests"]) + r"|[?？؟][\W_]*$")
_OFFER = _pattern(_any_of(_PHRASES["offers"]))
_COURTESY = _pattern(_any_of(_PHRASES["courtesies"]))
_POINTS_AT_PASTE = _pattern(_any_of(["this", "these", "following", "below", "above", "my", "it"]))
_SENTENCE_BREAK = re.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])|\s*\n\s*")
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_LEAD_IN = re.compile(r"([^\n]{1,160}?)(?::\s|：|\s*\n\s*\n|\s*\n```)")
_CLAUSE_END = re.compile(r"[,.!:;，。！\n]+\s*")


def opens_with_answer(text: str) -> bool:
    """Whether `text` starts with a yes or a no."""
    return _OPENS_WITH_ANSWER.match(text[:_END_CHARACTERS]) is not None


def has_no_subject(text: str) -> bool:
    """Whether `text` is nothing but a yes, a no, thanks and the like."""
    return len(text) <= _END_CHARACTERS and _SMALL_WORDS.fullmatch(text) is not None


def is_remark(text: str) -> bool:
    """Whether `text` only greets, thanks, or asks about what was just said."""
    return 0 < len(text) <= _END_CHARACTERS and _REMARKS.fullmatch(text) is not None


def is_parting(text: str) -> bool:
    """Whether `text` is a remark that can be answered without knowing what was said."""
    return 0 < len(text) <= _END_CHARACTERS and _PARTING.fullmatch(text) is not None


def could_answer(text: str, reply: str) -> bool:
    """Whether `reply` asks for more than a yes or a no, and the whole of `text` may be that."""
    asks = any(not _OFFER.match(question) for question in _questions(reply))
    return asks and not opens_with_answer(text) and not _QUESTION.search(gist(text))


def refers_back(text: str) -> bool:
    return _REFERENCE.search(gist(text)) is not None


def command_verb(request: str) -> str | None:
    """The "draft" of "Could you draft a letter?"."""
    found = _VERB.match(request)
    return found and found[1].casefold()


def closing(reply: str) -> str:
    """The last few sentences of a reply."""
    return " ".join(_last_sentences(reply))


def awaits_answer(reply: str) -> bool:
    """Whether a reply ends by asking for something that its agent needs."""
    return bool(_questions(reply))


def gist(text: str) -> str:
    """The part of a message that says what is wanted: no opening thanks and no pasted matter."""
    text = _without_pleasantries(text.strip())
    lead_in = _LEAD_IN.match(text[:_END_CHARACTERS])
    announces_paste = lead_in and "\n" in text and _POINTS_AT_PASTE.search(lead_in[1])
    if len(text) <= _END_CHARACTERS and not announces_paste:
        return text
    # An instruction stands before its paste or after it.
    head, tail = text[:_END_CHARACTERS], text[-_END_CHARACTERS:]
    ends = [end for end in (_introduction(head), _conclusion(tail)) if end]
    return " ".join(dict.fromkeys(ends)) or head


def opening(text: str) -> str:
    """The start of a message, paste and all."""
    return _without_pleasantries(text.strip())[:_END_CHARACTERS]


def _introduction(head: str) -> str | None:
    lead_in = _LEAD_IN.match(head)
    if lead_in and not lead_in[1].endswith(","):  # A comma ends a letter's greeting.
        return lead_in[1]
    first = _sentences(head)[0]
    return first if _POINTS_AT_PASTE.search(first) else None


def _conclusion(tail: str) -> str | None:
    paragraph = _PARAGRAPH_BREAK.split(tail)[-1]
    sentences = _sentences(paragraph)
    stands_alone = paragraph != tail and len(sentences) == 1 and len(paragraph.split()) > 1
    # A paste's own last paragraph ends in a full stop more often than an afterthought does.
    if stands_alone and (not paragraph.endswith(".") or _POINTS_AT_PASTE.search(paragraph)):
        return paragraph
    return sentences[-1] if tail.endswith(("?", "？", "؟")) else None


def _without_pleasantries(text: str) -> str:
    start = 0
    for end in _CLAUSE_END.finditer(text, 0, _END_CHARACTERS):
        if end.end() == len(text) or not _PLEASANTRIES.fullmatch(text, start, end.start()):
            break
        start = end.end()
    return text[start:].lstrip()


def _questions(reply: str) -> list[str]:
    return [s for s in _last_sentences(reply) if _REQUEST.search(s) and not _COURTESY.search(s)]


def _last_sentences(reply: str) -> list[str]:
    return _sentences(reply[-_END_CHARACTERS:])[-3:]


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_BREAK.split(text) if sentence]
