"""What an agent that has called no tool cannot know."""

import re

from coterie.runtime.grounding.check.actions import unbacked_actions
from coterie.runtime.grounding.check.clauses import tokens_of

_EARLIER_CHARACTERS = 20_000  # Reading a whole paste for each sentence would stall every chat.
_PRESENT = re.compile(
    r"(?i)\b(?:currently|right now|at the moment|today|tonight|tomorrow|this (?:week|weekend)"
    r"|I (?:have )?(?:checked|found|looked|see)|according to|your \w+(?: \w+)? (?:is|are|has|have)"
    r"|you (?:have|owe))\b"
)
_HEDGED = re.compile(
    r"(?i)\b(?:I|we)(?: am|['’]m| do)? ?(?:can(?:not|['’]t)|(?:do)?n['’]t|not|unable|need|can)\b"
    r"|^\W*(?:if|please|could|would|sure|of course|certainly|sorry)\b|\?\s*$"
)


def is_unbacked(sentence: str, earlier: str, *, strict: bool = False) -> bool:
    """Whether it claims an action or a state, or gives a value that `earlier` does not hold.

    With `strict`, it may only ask, or say what the agent can and cannot do.
    """
    if any(unbacked_actions(sentence, ())):
        return True
    values = {t.key for t in tokens_of(sentence) if t.is_value and t.word not in ("one", "today")}
    if values and values - {token.key for token in tokens_of(earlier[-_EARLIER_CHARACTERS:])}:
        return True
    return bool(strict or _PRESENT.search(sentence)) and not _HEDGED.search(sentence)
