"""Asks on the terminal whether a tool may run."""

import asyncio
import json
import sys

from coterie.app.cli.terminal import spelt_out, warn
from coterie.tools.seam import ApprovalRequest, Decision

_ANSWERS: dict[str, Decision] = {
    **dict.fromkeys(["y", "yes", "once"], "once"),
    **dict.fromkeys(["a", "always"], "always"),
    "never": "never",
}


def is_attended() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


async def ask_approval(request: ApprovalRequest) -> Decision:
    origin = f" ({request.origin})" if request.origin else ""
    warn(f"{request.call.name}{origin} may change things. Its arguments:")
    for name, value in request.call.arguments.items():
        line = json.dumps({name: value}, ensure_ascii=False)[1:-1]
        warn(f"  {spelt_out(line)}")
    print("Run it? [y]es, [a]lways, [N]o, never: ", end="", file=sys.stderr, flush=True)
    return _ANSWERS.get((await read_line()).strip().casefold(), "no")


async def read_line() -> str:
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)  # A thread that reads would outlast Ctrl+C.
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline()
