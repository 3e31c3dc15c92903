"""Connects to a home's engine, starting one if need be."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from coterie.runtime.models.engine.address import socket_path
from coterie.runtime.models.engine.protocol import GREETING, MAX_LINE_BYTES
from coterie.storage.errors import CoterieError
from coterie.storage.files import private_folder

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_START_TIMEOUT_S = 60
_MAX_LOG_BYTES = 1_000_000
ENGINE_ENVIRONMENT = {
    # libgomp spins for milliseconds by default, which starves whatever shares the cores.
    "GOMP_SPINCOUNT": "3000",
    "OPENBLAS_NUM_THREADS": "1",
    # A third of a model's loading time is page faults, unless glibc asks for huge pages.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


async def connect(folder: Path) -> Streams:
    path = socket_path(private_folder(folder))
    if streams := await _greeted(path):
        return streams
    child = _spawn(folder)
    assert child.stdin is not None
    # Closing the pipe tells the child to go as soon as it has no client.
    with child.stdin:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while child.returncode is None and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
            if streams := await _greeted(path):
                return streams
    raise CoterieError(f"The engine did not start: {_cause(child, folder)}. Run `coterie doctor`.")


async def _greeted(path: Path) -> Streams | None:
    try:
        reader, writer = await asyncio.open_unix_connection(path, limit=MAX_LINE_BYTES)
    except FileNotFoundError, ConnectionError:
        return None
    greeting = b""
    try:
        greeting = await asyncio.wait_for(reader.readline(), _START_TIMEOUT_S)
    except ConnectionError:
        pass  # It was leaving as we arrived.
    except TimeoutError as error:
        raise CoterieError("The engine does not answer; close Coterie and try again.") from error
    finally:
        if greeting != GREETING:
            writer.close()
    if greeting and greeting != GREETING:
        raise CoterieError("Another version of Coterie is running; close it and try again.")
    return (reader, writer) if greeting else None


def _spawn(folder: Path) -> subprocess.Popen[bytes]:
    log = folder / "log"
    log.touch(mode=0o600)
    with log.open("ab" if log.stat().st_size < _MAX_LOG_BYTES else "wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "coterie.runtime.models.engine.server", folder],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=ENGINE_ENVIRONMENT | os.environ,
            cwd=folder,
            start_new_session=True,  # Ctrl+C in one terminal must not stop the others' engine.
        )
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def _cause(child: subprocess.Popen[bytes], folder: Path) -> str:
    if child.returncode is None:
        return f"no answer in {_START_TIMEOUT_S} seconds"
    if child.returncode < 0:
        return signal.strsignal(-child.returncode) or "it was killed"
    return (folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
