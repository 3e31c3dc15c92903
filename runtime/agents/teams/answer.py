"""A team's one answer. Where members drew on tools, the lead cannot alter or add a value."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from datetime import date

from coterie.runtime.agents.seam import AgentEvent
from coterie.runtime.agents.teams.works import reply_of, results_in, said
from coterie.runtime.grounding.check.checker import Checker
from coterie.runtime.grounding.check.clauses import tokens_of
from coterie.runtime.grounding.evidence import Finding
from coterie.runtime.grounding.plain import together
from coterie.runtime.sentences import SentenceSplitter
from coterie.storage.documents.words import content_words
from coterie.storage.messages import Data, MemberWork, Record, Text, ToolCall

_QUESTION_CHARACTERS = 20_000  # Reading a whole paste for each reply would stall every chat.
_RETOLD = 0.25  # The share of a reply's words that shows that the lead has used it.


class Answer:
    def __init__(self, works: Sequence[MemberWork], question: str) -> None:
        self.works = works
        self._question = question[-_QUESTION_CHARACTERS:]
        self._told = ""

    async def by_lead(self, events: AsyncGenerator[AgentEvent]) -> AsyncGenerator[AgentEvent]:
        checker = self._checker() if any(map(_used_tools, self.works)) else None
        splitter = SentenceSplitter()
        async with aclosing(events):
            async for event in events:
                if not isinstance(event, Text):
                    yield event
                    continue
                for text in self._passed(
                    splitter.feed(event.text) if checker else [event.text], checker
                ):
                    yield text
        for text in self._passed(splitter.finish(), checker):
            yield text

    def rest(self, troubles: str) -> Iterator[Text]:
        """The replies that the lead left out, in the members' own words, and who failed."""
        texts = [reply_of(work) for work in self.works if not self._is_retold(work)]
        if (rest := together([*texts, *[Text(troubles)] * bool(troubles)], "\n\n")).text:
            yield together([Text("\n\n" * bool(self._told)), rest])

    def _passed(self, pieces: Sequence[str], checker: Checker | None) -> Iterator[Text]:
        for piece in pieces:
            if checker is None or not checker.check(piece).faults:
                self._told += (piece := piece if self._told else piece.lstrip())
                yield Text(piece)

    def _checker(self) -> Checker:
        records = tuple(Record({"text": said(work)}) for work in self.works)
        replies = Finding(ToolCall("team", {}), Data(records, prose=True))
        return Checker(self._question, [replies], date.today())

    def _is_retold(self, work: MemberWork) -> bool:
        if not self._told.strip():
            return False
        if not _used_tools(work):
            words = {*content_words(said(work))}
            return len(words & {*content_words(self._told)}) >= _RETOLD * min(len(words), 12)
        asked, told = _values(self._question), _values(self._told)
        own = _values(said(work)) - asked
        return bool(own & told)


def _used_tools(work: MemberWork) -> bool:
    return any(results_in(work.parts))


def _values(text: str) -> set[str]:
    return {token.key for token in tokens_of(text) if token.is_value}
