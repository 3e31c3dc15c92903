"""The organiser's tools as one source."""

from collections.abc import Callable
from functools import partial
from typing import Any

from coterie.storage.history.store import ChatStore
from coterie.storage.organiser.clock import Clock
from coterie.storage.organiser.recall import Recall
from coterie.storage.organiser.store import OrganiserStore
from coterie.tools.builtin.organiser.keeping import Keeping
from coterie.tools.builtin.organiser.past import Past
from coterie.tools.builtin.sequels import next_on_list
from coterie.tools.curator import as_answer
from coterie.tools.native import NativeTools, marked
from coterie.tools.seam import Arguments, ToolSource


def organiser_tools(
    store: OrganiserStore, clock: Clock, recall: Recall, history: Callable[[], ChatStore]
) -> ToolSource:
    keep = Keeping(store, clock)
    past = Past(store, recall, history, lambda: {spec.name for spec in source.specs()})

    def tool(function: Callable[..., Any], **fields: Any) -> Callable[..., Any]:
        recognize = partial(_asked_for, function.__name__)
        return marked(recognize=recognize, curator=as_answer, **fields)(function)

    adding = keep.set_reminder, keep.set_timer, keep.save_note, keep.remember
    source: ToolSource = NativeTools(
        [
            *(tool(function, additive=True) for function in adding),
            tool(keep.add_to_list, additive=True, complete=next_on_list),
            tool(keep.move_reminder),
            tool(keep.tick_off, complete=next_on_list),
            tool(keep.delete_entry, complete=next_on_list),
            tool(keep.show_entries, read_only=True, complete=next_on_list),
            marked(read_only=True, recognize=_as_question, last_resort=True)(past.look_back),
        ]
    )
    return source


def _asked_for(name: str, message: str) -> Arguments | None:
    # Its patterns are slow to compile, and most turns never need them.
    from coterie.tools.builtin.organiser.requests import understand

    return next((arguments for tool, arguments in understand(message) if tool == name), None)


def _as_question(message: str) -> Arguments | None:
    from coterie.tools.builtin.organiser.requests import as_question

    return as_question(message)
