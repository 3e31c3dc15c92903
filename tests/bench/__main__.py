"""Runs every benchmark, one after another, and says which lacked a peer or data."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# A word in braces is one of the options.
BENCHMARKS = {
    "limit": "",
    "first_token": "--llama-server {llama_server}",
    "long_chat": "",
    "depth": "--llama-server {llama_server}",
    "copying": "--llama-server {llama_server}",
    "engine": "",
    "team": "",
    "window": "",
    "search": "",
    "routing": "--data {shared}/data/routing",
    "tool_use": "",
    "toolcalls": "--data {shared}/data/toolcalls --llama-server {llama_server}",
    "grounding": "--data {shared}/data/grounding --answers {keep}/answers "
    "--side grounded --side plain",
    "grounded_turn": "--data {shared}/data/grounding --llama-server {llama_server}",
    "documents": "",
    "hearing": "--data {shared}/data",
    "voice": "--shared {shared} --llama-server {llama_server} --pipecat-python {pipecat_python}",
    "busy": "--shared {shared}",
    "repo_map": "{source} --aider {aider}",
    "coding": "--data {shared}/data --results {keep}/coding.jsonl --python {pytest_bin} "
    "--aider {aider} --llama-server {llama_server}",
    "seams": "",
    "kills": "",
    "soak": "",
}
_WITHOUT_NETWORK = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]  # For Aider.


def main():
    def path(text):
        return Path(text).absolute()

    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", choices=BENCHMARKS, metavar="NAME", help="by default all"
    )
    parser.add_argument("--shared", type=path, help="holds data/ and bench/")
    parser.add_argument("--source", type=path, help="a folder of code to map, such as Django")
    for program in ("--llama-server", "--pipecat-python", "--aider"):
        parser.add_argument(program, type=path, help="a peer's program")
    parser.add_argument("--keep", type=path, default=Path(tempfile.gettempdir(), "coterie-bench"))
    given = vars(parser.parse_args()) | {"pytest_bin": Path(sys.executable).parent}
    given["keep"].mkdir(exist_ok=True)
    screen = [] if os.environ.get("DISPLAY") or sys.platform != "linux" else ["xvfb-run", "-a"]
    unfinished = []
    for name in given["names"] or BENCHMARKS:
        if lacking := [key for key in re.findall(r"{(\w+)}", BENCHMARKS[name]) if not given[key]]:
            unfinished.append(f"{name} needs --{lacking[0].replace('_', '-')}")
            continue
        print(f"\n## {name}", flush=True)
        wrapper = _WITHOUT_NETWORK if "{aider}" in BENCHMARKS[name] else screen
        arguments = [word.format(**given) for word in BENCHMARKS[name].split()]
        if subprocess.run(
            [*wrapper, sys.executable, "-m", f"tests.bench.{name}", *arguments]
        ).returncode:
            unfinished.append(f"{name} failed")
    sys.exit("\n".join(unfinished) or None)


main()
