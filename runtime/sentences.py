"""Cuts streamed text into sentences, at the same places however it arrives."""

import re

# A line's end, a stop that needs no space after it, or one that does.
_CANDIDATE = re.compile(r"""\n|[。！？।॥؟]+["”’」』）)*_]*|[.!?…]+["”’')\]*_`]*""")
_UNSPACED_STOPS = "。！？।॥؟"
_NEXT_WORD = re.compile(r"""([^\S\n]*)(["“‘(\[*_`¿¡]{0,4})(\w{0,12})""")
_LIST_NUMBER = re.compile(r"[\s#>*]*(?:\d+(?:\.\d+)*|[A-Za-z])")
_NEVER_LAST = re.compile(r"(?i)\b(?:e\.g|i\.e|vs|cf|mrs?|prof|sra|dra)$")
_ABBREVIATION = re.compile(
    r"(?i)(?<![\w'’°=/])(?:[^\W\d]|ms|dr|sr|jr|st|mt|ft|no|nr|inc|ltd|co|corp|fig|art|sec|approx|apt"
    r"|ste|ave?|blvd|rd|rs|pp|etc|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|ph\.d)$|\d[ap]\.m$"
)
# After "p.m." or "St.", only a word such as these shows that a sentence has begun.
_OPENER = re.compile(
    r"The|An?|I|It|Its|You|Your|We|He|She|They|Their|This|That|These|Those|There|Then|If|In|On|For"
    r"|But|And|However|Please|Would|Do|Is|What|Let"
)
_LOOK_BEHIND = 12


class SentenceSplitter:
    """The pieces, joined, are the text. White space goes with the sentence after it."""

    def __init__(self) -> None:
        self._text = ""
        self._settled = 0  # No sentence ends before here.

    @property
    def pending(self) -> str:
        """The text that is in no sentence yet."""
        return self._text

    def feed(self, fragment: str) -> list[str]:
        """The sentences that this fragment shows to be complete."""
        self._text += fragment
        return self._take(ended=False)

    def finish(self) -> list[str]:
        """The rest, once the text has ended."""
        pieces = [*self._take(ended=True), self._text]
        self._text, self._settled = "", 0
        return [*filter(None, pieces)]

    def _take(self, *, ended: bool) -> list[str]:
        text, start, pieces = self._text, 0, []
        settled = len(text)
        for stop in _CANDIDATE.finditer(text, self._settled):
            ends = _ends_sentence(text, start, stop, ended)
            if ends is None:
                settled = stop.start()
                break
            end = stop.start() if stop[0] == "\n" else stop.end()
            if ends and (piece := text[start:end].rstrip()):
                pieces.append(piece)
                start += len(piece)
        self._text, self._settled = text[start:], settled - start
        return pieces


def split_sentences(text: str) -> list[str]:
    splitter = SentenceSplitter()
    return splitter.feed(text) + splitter.finish()


def _ends_sentence(text: str, start: int, stop: re.Match[str], ended: bool) -> bool | None:
    """None while that depends on text to come."""
    if stop[0] == "\n":
        return True
    if stop.end() == len(text):
        return ended or None
    if stop[0][0] in _UNSPACED_STOPS:
        return True
    after = _NEXT_WORD.match(text, stop.end())
    assert after is not None
    space, _, word = after.groups()
    if not space:  # As in 3.50, v1.2 and example.org/?q=1, unless the script has no spaces.
        return "\u3040" <= text[stop.end()] <= "\u9fff" and stop[0][0] != "."
    unfinished = after.end() == len(text) and not ended
    if unfinished and not word:
        return None
    if word[:1].islower():
        return False
    if not stop[0].startswith("."):
        return True
    before = text[max(start, stop.start() - _LOOK_BEHIND) : stop.start()]
    if _LIST_NUMBER.fullmatch(text, start, stop.start()) or _NEVER_LAST.search(before):
        return False
    if _ABBREVIATION.search(before):
        return None if unfinished else _OPENER.fullmatch(word) is not None
    return True
