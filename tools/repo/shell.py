"""Runs a shell command in the sandbox, within limits of time, output and memory."""

import asyncio
import os
import re
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from coterie.tools.repo.sandbox import Sandbox

TIMED_OUT = "still running after"
MAX_OUTPUT_BYTES = 20_000_000
_KEPT_BYTES = 16_000  # Of the output's start, and again of its end.
_MAX_FILE_BLOCKS = 4 * 2**21  # 4 GiB, in the 512-byte blocks of POSIX.
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True, slots=True)
class Ran:
    command: str
    exit_code: int
    output: str
    seconds: float
    stopped: str = ""  # The limit that ended it.

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.stopped

    @property
    def verdict(self) -> str:
        return f"stopped: {self.stopped}" if self.stopped else f"exit {self.exit_code}"

    @property
    def summary(self) -> str:
        return f"`{self.command}` -> {self.verdict}"


async def run_sandboxed(
    sandbox: Sandbox,
    folder: Path,
    command: str,
    *,
    writable: bool,
    limit_s: float,
    variables: Mapping[str, str] | None = None,
) -> Ran:
    memory_kb = psutil.virtual_memory().total // 2048
    limits = f"ulimit -c 0; ulimit -d {memory_kb}; ulimit -f {_MAX_FILE_BLOCKS}"
    limited = ["/bin/sh", "-c", f'{{ {limits}; }} 2>/dev/null; exec /bin/sh -c "$1"', "sh", command]
    line, environment = sandbox.wrap(limited, writable=writable)
    return await run_limited(command, line, folder, environment | {**(variables or {})}, limit_s)


async def run_limited(
    shown: str, line: Sequence[str], folder: Path, environment: Mapping[str, str], limit_s: float
) -> Ran:
    began, output, stopped = time.monotonic(), _Output(), ""
    transport, _ = await asyncio.get_running_loop().subprocess_exec(
        lambda: output,
        *line,
        cwd=folder,
        env=environment,
        stdin=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(limit_s):
            await output.over.wait()
    except TimeoutError:
        stopped = f"{TIMED_OUT} {limit_s:.0f} s"
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(transport.get_pid(), signal.SIGKILL)
        try:
            # Outside a sandbox, a daemon that the command started can hold the pipe open.
            await asyncio.wait([output.closed], timeout=2)
        finally:
            transport.close()
    if output.size > MAX_OUTPUT_BYTES:
        stopped = f"printed more than {MAX_OUTPUT_BYTES // 10**6} MB"
    code = transport.get_returncode()
    return Ran(shown, -1 if code is None else code, output.text, time.monotonic() - began, stopped)


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.size = 0
        self.over = asyncio.Event()
        self.closed = asyncio.get_running_loop().create_future()
        self._kept = bytearray()

    @property
    def text(self) -> str:
        gap = b"\n[...]\n" if self.size > len(self._kept) else b""
        kept = self._kept[:_KEPT_BYTES] + gap + self._kept[_KEPT_BYTES:]
        return _COLOURS.sub("", kept.decode(errors="replace"))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        self._kept += data
        del self._kept[_KEPT_BYTES : max(len(self._kept) - _KEPT_BYTES, 0)]
        if self.size > MAX_OUTPUT_BYTES:
            self.over.set()

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)
