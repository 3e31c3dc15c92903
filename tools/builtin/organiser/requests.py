"""The usual ways of asking for the organiser's tools, in English. A model reads the others."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from coterie.tools.builtin.organiser.when import BARE_HOUR, LENGTH, WHEN
from coterie.tools.seam import Arguments

_Call = tuple[str, Arguments]
_MAX_CHARACTERS = 5200
_COURTESY = re.compile(
    r"(?i)^(?:(?:hey|hi|ok(?:ay)?|please|also|and|now|oh|just|(?:can|could|would|will) you"
    r"|I(?: need| want|['’]d like) (?:you )?to)[, ]+)+"
)
_THANKS = re.compile(r"(?i)(?:[,.]? (?:please|thanks|thank you|for me))*[.!?\s]*$")
_NEXT_REQUEST = re.compile(
    r"(?i)(?:[.;?!]|,? and|,? then)(?: also| then| please)* (?=remind me\b|remember that\b"
    r"|(?:set|start) an? [\w -]{0,20}(?:timer|reminder)|(?:add|put) [^.]{1,80} list\b)"
)
_REMIND_ME = r"(?:(?:remind|nudge|ping|alert|notify) me|give me a (?:nudge|reminder))"
_MY = r"(?:all (?:of )?)?(?:my |the |our |that |this |an? )?"
_LIST = rf"{_MY}(?:(?P<list>[\w'’ -]{{1,40}}?) )?list"
_KIND = r"(?P<kind>reminder|alarm|timer|note|memory|memorie)s?"
_SHOW = (
    r"(?:show|list|read|tell|give|check|open|see|what(?:['’]s| is| are)?|which|do I have|are there"
    r"|have I got|any)(?: me| out| back)?(?: any)?"
)
_QUESTION = re.compile(
    r"(?i)(?:what|when|where|who|which|how|why|did|do|does|have|is|was|search|find|look)\b"
)
_PLAINLY = re.compile(
    rf"(?i)remember (?:that|my|I)\b|forget (?:that (?:I|my)|my)\b|.{{0,40}}\b{_REMIND_ME}\b"
    r"|wake me|don['’]t let me forget|(?:set|make) an alarm"
    r"|.{0,200}\b(?:timers?|reminders?|my (?:\S+ ){0,3}lists?)\b|(?:take|make) a note|note that"
)
_PAST_CHATS = re.compile(
    r"(?i)^(?:what|when|where|which|who|did|have)\b.*\b(?:(?:earlier|previous|past|last|other|old)"
    r" (?:chat|conversation)s?|we (?:talk|discuss|chat)\w*.*(?:yesterday|last week|other day))\b"
    r"|^what (?:did|have) (?:we|I) (?:talk|discuss|ask)\w*(?: you)?(?: about)? (?:first|so far"
    r"|at the (?:start|beginning)|in this (?:chat|conversation))\b"
)


def understand(message: str) -> tuple[_Call, ...]:
    return _understood(message.strip()) if len(message) <= _MAX_CHARACTERS else ()


def is_plainly_ours(message: str) -> bool:
    """Whether no other built-in agent can be meant, whatever the message is about."""
    text = _COURTESY.sub("", message[:500].strip())
    alone = not re.search(r"[.?!]\s+\S", text)
    return bool(_PAST_CHATS.search(text) or (alone and _PLAINLY.match(text) and understand(text)))


def as_question(message: str) -> Arguments | None:
    asks = _QUESTION.match(text := _COURTESY.sub("", message[:500])) or text.lower().startswith(
        "remind me w"
    )
    return {"query": text} if asks else None


@lru_cache(maxsize=8)
def _understood(message: str) -> tuple[_Call, ...]:
    # The text of a note is kept whole, whatever it seems to ask for.
    if (whole := next(_calls(message), None)) and whole[0] == "save_note":
        return (whole,)
    return tuple(filter(None, (next(_calls(part), None) for part in _NEXT_REQUEST.split(message))))


def _calls(request: str) -> Iterator[_Call]:
    text = _COURTESY.sub("", request.strip())
    text = text[:-60] + _THANKS.sub("", text[-60:], count=1)
    for pattern, read in _FORMS:
        if (found := pattern.fullmatch(text)) and (call := read(found.groupdict(""))):
            yield call


def _reminder(said: dict[str, str]) -> _Call | None:
    text, whens = said.get("text", "").strip(), [said.get("first", ""), said.get("when", "")]
    if re.match(r"(?i)(?:what|where|when|who|how|why|which)\b", text) and not any(whens):
        return None
    last = re.search(rf"(?i)(?:^|[,.]? )({WHEN})$", text)
    has_time = re.search(r"(?i)\d|noon|night|hour|minute|morning|evening", " ".join(whens))
    if last and not has_time:  # Otherwise it is part of what is to be done.
        text, whens = text[: last.start()], [*whens, last[1]]
    text = re.sub(r"(?i)^(?:to|that|about|of|for) ", "", text)
    return "set_reminder", {"text": text, "when": " ".join(filter(None, whens))}


def _move(said: dict[str, str]) -> _Call:
    words = said["before"].strip() or said["words"]
    return "move_reminder", {"when": said["when"]} | ({"words": words} if words else {})


def _timer(said: dict[str, str]) -> _Call:
    label = said.get("label") or said.get("name", "")
    return "set_timer", {"length": said.get("length", "")} | ({"label": label} if label else {})


def _items(said: dict[str, str]) -> _Call:
    items = re.split(r"\s*(?:,? and |[,;\n])\s*", said.get("items", ""))
    return "add_to_list", {"items": [*filter(None, items)], "list": said["list"]}


def _kind(said: dict[str, str]) -> str:
    kind = said["kind"].lower()
    return {"alarm": "reminder", "memorie": "memory"}.get(kind, kind)


def _deletion(said: dict[str, str]) -> _Call:
    words = "all" if said["all"] else said["before"] or said["words"]
    return "delete_entry", {"kind": _kind(said), "words": words.strip()}


def _fact(said: dict[str, str]) -> _Call | None:
    is_question = re.match(r"(?i)(?:what|when|where|who|how|why|which)\b", said["fact"])
    return None if is_question else ("remember", {"fact": said["fact"]})


def _shown(what: str) -> Callable[[dict[str, str]], _Call]:
    return lambda said: (
        "show_entries",
        {"kind": what or _kind(said), "words": said.get("words") or said.get("list", "")},
    )


_READERS: dict[str, Callable[[dict[str, str]], _Call | None]] = {
    r"(?:(?:take|make|add|save|write|create|jot)(?: down)? (?:a |this )?(?:new |quick )?note"
    r"(?: to self| that| saying| of| about| to)?|note(?: down)?(?: to self| that|(?=:))(?: that)?"
    r"|(?:write|jot|note)(?: this)? down(?: that)?)[:, ]\s*(?P<text>.+)": lambda said: (
        "save_note",
        {"text": said["text"]},
    ),
    rf"(?:(?P<first>{WHEN}),? )?(?:{_REMIND_ME}"
    r"|(?:set|add|create|make)(?: me)? an? (?:reminder|alarm)"
    rf"|wake me(?: up)?|(?:don['’]t let me forget|remember)(?= to"
    rf" ))[:,]?(?: (?:for )?(?P<when>{WHEN}))?"
    r"[:,.]?(?: (?P<text>.+))?": _reminder,
    rf"(?:(?:set|start|create|put on)(?: me)? )?(?:an? |the )?"
    rf"(?P<length>{LENGTH}) (?:(?P<name>\w+) )?"
    rf"(?:timer|countdown)(?: (?:for|called|named) {_MY}(?P<label>.+))?": _timer,
    rf"(?:(?:set|start|create|put on)(?: me)? )?(?:an? |the )?(?:"
    rf"(?P<name>\w+) )?(?:timer|countdown)"
    rf"[.:]?(?: for| of)? (?P<length>{LENGTH})(?:,? (?:for"
    rf"|called|named) {_MY}(?P<label>.+))?": _timer,
    r"(?:set|start) an? timer": _timer,
    r"(?:(?:actually|no|sorry|wait)[, ]+)*(?:make (?:it|that)|(?:move|change|reschedule|postpone) "
    rf"(?:it|that|{_MY}(?P<before>(?:\S+ ){{0,4}}?)(?:reminder|alarm)(?: (?:to|about|for) "
    rf"(?P<words>.+?))??) (?:to|until|for)) (?P<when>{WHEN}|{BARE_HOUR})(?: instead)?": _move,
    rf"(?:add|put) (?P<items>.+?) (?:to|on|onto|in) {_LIST}": _items,
    rf"add to {_LIST}:? (?P<items>.+)": _items,
    r"(?:(?:I|we) (?:need|have to|must|am out of|are out of) )?(?P<items>.+?)[,.;](?: so| please)?"
    rf" (?:add|put) (?:it|them|that) (?:to|on) {_MY}(?P<list>[\w'’ -]{{0,40}}?) ?(?:list)?": _items,
    rf"(?:make|start|create)(?: me)? an? (?:new )?{_LIST}(?:"
    rf"(?::| with| of) (?P<items>.+))?": _items,
    r"(?:remember|keep in mind|bear in mind|don['’]t forget)(?:"
    r" that| this)?[:, ]\s*(?P<fact>.+)": _fact,
    rf"(?:tick|check|cross|mark)(?: off)? (?P<item>.+?) (?:(?:off|as done"
    rf"|done)(?: (?:on |from |of )?{_LIST})?)": lambda said: (
        "tick_off",
        {"item": said["item"], "list": said["list"]},
    ),
    rf"(?:tick|check|cross) off (?P<item>.+?)(?: (?:on|from) {_LIST})?": lambda said: (
        "tick_off",
        {"item": said["item"], "list": said["list"]},
    ),
    rf"(?:remove|delete|take) (?P<item>.+?) (?:from|off(?: of)?) {_LIST}": lambda said: (
        "delete_entry",
        {"kind": "item", "words": said["item"], "list": said["list"]},
    ),
    rf"(?:delete|remove|clear|empty) {_LIST}": lambda said: (
        "delete_entry",
        {"kind": "list", "words": said["list"]},
    ),
    rf"(?:cancel|delete|remove|stop|clear|turn off) (?P<all>all )?(?:of"
    rf" )?{_MY}(?P<before>(?:\S+ ){{0,4}}?)"
    rf"{_KIND}(?: (?:to|about|for|that) (?P<words>.+))?": _deletion,
    r"forget (?:that |about |what I (?:said|told you) about )?(?P<words>.+)": lambda said: (
        "delete_entry",
        {"kind": "memory", "words": said["words"]},
    ),
    r"(?:what(?:['’]s| is| do I have)(?: left)? (?:on|in)"
    rf"|{_SHOW}) {_LIST}s?(?: do I have)?": _shown("list"),
    rf"{_SHOW} {_MY}(?:(?:upcoming|next|active|running|saved)"
    rf" )?{_KIND}(?: (?:about|on) (?P<words>.+)"
    r"| (?:do|have|are|did|is|set|running|coming|for)\b.*)?": _shown(""),
    r"how (?:long|much time)(?: is)? (?:left|remain\w*)\b.*": _shown("timer"),
    r"what (?:do|did|have) you remember(?:ed)?(?: about me)?|what do you know about me": _shown(
        "memory"
    ),
}
_FORMS = [(re.compile(form, re.IGNORECASE | re.DOTALL), read) for form, read in _READERS.items()]
