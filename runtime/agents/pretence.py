"""The general agent may say that it has set a reminder, and the user would rely on it."""

import re

CORRECTION = (
    "\n\n**That was not really done:** no tool was used. Ask again, starting with @organiser."
)

_CLAIM = re.compile(
    r"(?i)(?:(?:sure|ok(?:ay)?|done|got it|of course|certainly|no problem)[,.!] )*"
    r"(?:I(?:['’]ll| will) remind you\b|(?:your )?(?:reminder|timer|alarm) (?:is |has been )?set\b"
    r"|(?:I(?:['’]ve| have|['’]ll| will)? )?"
    r"(?:add(?:ed)?(?<!^add)|set(?<!^set)|removed|deleted|created|scheduled|cancell?ed|ticked)\b"
    r"[^.\n]{0,80}\b(?:your (?:[\w-]+ ){0,2}(?:list|calendar)|reminder|timer|alarm)\b)"
)


def pretends(reply: str) -> bool:
    return _CLAIM.match(reply.lstrip()) is not None
