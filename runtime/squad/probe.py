"""Runs in the sandbox, on the repository's own Python, which may be an old one.

It makes each of a reviewer's calls, and where one crashes, makes it on the code as it was.
"""

import ast
import importlib
import json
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
            arguments_of(call)
        except Exception:
            continue
        print("probe", call, *outcome(module, old_source, call), sep="\t", flush=True)


def arguments_of(call: str) -> "tuple[list[Any], dict[Any, Any]]":  # noqa: UP037
    """Only plain values, made afresh each time since a function may change them."""
    node = ast.parse(call.strip(), mode="eval").body
    assert isinstance(node, ast.Call)
    named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
    return [ast.literal_eval(argument) for argument in node.args], named


def outcome(module: Any, old_source: str, call: str) -> "tuple[str, str]":  # noqa: UP037
    def made_on(names: Any) -> object:
        values, named = arguments_of(call)
        return names[call.partition("(")[0]](*values, **named)

    try:
        return "fine", f"gives {made_on(vars(module))!r}"
    except Exception as error:
        raised = f"raises {error!r}"
        line = traceback.extract_tb(sys.exc_info()[2])[-1].line or ""
        if isinstance(error, _WRONG_INPUT) or line.startswith(("raise", "assert")):
            return "refused", raised
    try:
        old = {"__name__": module.__name__, "__package__": module.__package__}
        exec(old_source, old)
        before = made_on(old)
    except Exception:
        before = None
    return ("crash", raised) if before is None else ("regression", f"{raised}, and gave {before!r}")


if __name__ == "__main__":
    main()
