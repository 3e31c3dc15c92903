"""Keeps text from users, models and tools from driving the terminal."""

import re
import sys

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROLS.sub("", text)


def spelt_out(text: str) -> str:
    """With an escape for each character that hides or reorders text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def warn(message: str) -> None:
    """One line on standard error."""
    print(" ".join(printable(message).splitlines()), file=sys.stderr, flush=True)
