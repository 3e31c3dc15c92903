"""Runs in the sandbox, on the repository's own Python, which may be an old one.

It makes each of a reviewer's calls, and where one crashes, makes it on the code as it was.
"""

import ast
import importlib
import json
import linecache
import os
import sys
import traceback
from typing import Any

_WRONG_INPUT = (TypeError, AttributeError, NameError)


def main() -> None:
    path, old_source, calls = json.loads(os.environ["GIVEN"])
    folder, name = os.path.split(path[: -len(".py")])  # noqa: PTH
    while folder and os.path.exists(f"{folder}/__init__.py"):  # noqa: PTH110
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    sys.path.insert(0, folder)
    module = importlib.import_module(name)
    for call in calls:
        try:
            node = ast.parse(call.strip(), mode="eval").body
            assert isinstance(node, ast.Call)
            arguments = [ast.literal_eval(argument) for argument in node.args]
            assert not node.keywords
        except Exception:
            continue
        kind, result = outcome(module, old_source, repr(tuple(arguments)))
        print(
            "probe", kind, f"{sys.argv[1]}({repr(arguments)[1:-1]})", result, sep="\t", flush=True
        )


def outcome(module: Any, old_source: str, arguments: str) -> "tuple[str, str]":  # noqa: UP037
    try:
        return "fine", f"gives {getattr(module, sys.argv[1])(*ast.literal_eval(arguments))!r}"
    except Exception as error:
        raised = f"raises {error!r}"
        frame = traceback.extract_tb(sys.exc_info()[2])[-1]
        line = linecache.getline(frame.filename, frame.lineno or 0).strip()
        if isinstance(error, _WRONG_INPUT) or line.startswith(("raise", "assert")):
            return "refused", raised
    try:
        old = {"__name__": module.__name__, "__package__": module.__package__}
        exec(old_source, old)
        before = old[sys.argv[1]](*ast.literal_eval(arguments))
    except Exception:
        before = None
    return ("crash", raised) if before is None else ("regression", f"{raised}, and gave {before!r}")


if __name__ == "__main__":
    main()
