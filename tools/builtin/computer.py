"""Tools that read this computer's state. Their docstrings are prompt text."""

import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil

from coterie.storage.messages import Data, Record
from coterie.storage.power import read_battery
from coterie.tools.builtin.lengths import counted
from coterie.tools.native import NativeTools, read_only, recognized_by
from coterie.tools.seam import Arguments, ToolSource

_SAMPLE_S = 0.4
_PROGRAMS_LISTED = 5
_SYSTEM_MOUNTS = re.compile(r"/(boot|efi|snap|var/snap|var/lib|System|private)(/|$)")
_OWN_PROCESS = re.compile(r"(-m coterie\.|[/\\]coterie(\.exe)?( |$))")
_TOPICS = {
    topic: re.compile(rf"\b({words})\b", re.IGNORECASE)
    for topic, words in {
        "battery": r"batter(y|ies)|charg(e|ed|er|ing)|(un)?plugged",
        "disk": r"dis[kc]s?|drives?|ssd|storage|space",
        "memory": r"memory|ram|swap",
        "load": r"cpus?|processors?|slow(ing)?|sluggish|lag(gy|ging)?|fans?|busy|busiest|hot",
        "programs": r"process(es)?|programs?|apps?|applications?|hog(s|ging)?|eating|draining"
        r"|what(['’]?s| is)? (using|uses|taking|takes|running)",
        "all": r"(system|computer|laptop|machine|pc|mac)(['’]s)? (status|health|doing|stats)",
    }.items()
}


def computer_tools() -> ToolSource:
    return NativeTools([battery_status, disk_space, memory_use, busy_processes])


def _topics(message: str) -> set[str]:
    found = {topic for topic, words in _TOPICS.items() if words.search(message[:1000])}
    return {"battery", "disk", "memory"} if found == {"all"} else found


def _about(topic: str, unless: str = "") -> Callable[[str], Arguments | None]:
    return lambda message: {} if _topics(message) & {topic, unless} == {topic} else None


def _about_programs(message: str) -> Arguments | None:
    topics = _topics(message)
    if "load" in topics:
        return {"by": "cpu"}
    if "programs" in topics and "memory" in topics:
        return {"by": "memory"}
    return {"by": "cpu"} if "programs" in topics and "disk" not in topics else None


@read_only
@recognized_by(_about("battery"))
def battery_status() -> Data:
    """Get the battery's charge."""
    battery = read_battery()
    if battery is None:
        return Data.saying("This computer reports no battery.")
    fields = {"battery charge": f"{battery.percent:.0f}%"}
    if battery.power_plugged is not None:
        fields["plugged in"] = "yes" if battery.power_plugged else "no"
    if not battery.power_plugged and battery.secsleft >= 60:  # Negative when it is not known.
        hours, minutes = divmod(int(battery.secsleft) // 60, 60)
        lengths = {"hour": hours, "minute": minutes}
        fields["time left"] = " ".join(counted(n, unit) for unit, n in lengths.items() if n)
    return Data((Record(fields),))


@read_only
@recognized_by(_about("disk"))
def disk_space() -> Data:
    """Get the free space on each disk."""
    records: list[Record] = []
    for mount in _mounts():
        with suppress(OSError):  # Such as a card reader with no card.
            if (usage := psutil.disk_usage(mount)).total:
                fields = {
                    "disk": "main" if not records else mount,
                    "free": _size(usage.free, 1000),
                    "used": f"{_size(usage.used, 1000)} ({usage.percent:.0f}%)",
                    "total": _size(usage.total, 1000),
                }
                records.append(Record(fields))
    return Data(tuple(records))


@read_only
@recognized_by(_about("memory", unless="programs"))
def memory_use() -> Data:
    """Get the free and used memory (RAM)."""
    memory, swap = psutil.virtual_memory(), psutil.swap_memory()
    fields = {
        "memory used": f"{_size(memory.total - memory.available)} ({memory.percent:.0f}%)",
        "memory free": _size(memory.available),
        "memory total": _size(memory.total),
    }
    return Data((Record(fields | ({"swap used": _size(swap.used)} if swap.total else {})),))


@read_only
@recognized_by(_about_programs)
def busy_processes(by: Literal["cpu", "memory"] = "cpu") -> Data:
    """List the programs that use the most CPU or memory."""
    before, started = _processes(), time.monotonic()
    load = psutil.cpu_percent(_SAMPLE_S)
    after = _processes()
    capacity = (time.monotonic() - started) * (psutil.cpu_count() or 1)
    cpu: Counter[str] = Counter()  # In tenths of a percent of all cores.
    memory: Counter[str] = Counter()
    for process, (name, seconds, size) in after.items():
        earlier = before[process][1] if process in before else 0
        cpu[name] += round(1000 * (seconds - earlier) / capacity)
        memory[name] += size
    ranked = sorted(memory, key=lambda name: (cpu[name] * (by == "cpu"), memory[name]))[::-1]
    records = (
        Record(
            {
                "program": name,
                "CPU": f"{min(cpu[name] / 10, 100):.0f}%",
                "memory": _size(memory[name]),
            }
        )
        for name in ranked[:_PROGRAMS_LISTED]
    )
    if by == "memory":
        return Data(tuple(records), {"using the most memory": ranked[0]})
    return Data(tuple(records), {"using the most CPU": ranked[0], "total CPU load": f"{load:.0f}%"})


def _processes() -> dict[psutil.Process, tuple[str, float, int]]:
    """Each one's program, processor seconds so far and resident bytes."""
    found = {}
    for pid in filter(None, psutil.pids()):  # On Windows, 0 stands for idleness.
        with suppress(psutil.Error), (process := psutil.Process(pid)).oneshot():
            name, times = process.name(), process.cpu_times()
            if "python" in name.lower() and _OWN_PROCESS.search(" ".join(process.cmdline())):
                name = "coterie"
            found[process] = name, times.user + times.system, process.memory_info().rss
    return found


def _mounts() -> list[str]:
    """The disk of the home folder, then the others that can be written to, once each."""
    partitions = [
        partition
        for partition in sorted(psutil.disk_partitions(), key=lambda p: len(p.mountpoint))
        if not _SYSTEM_MOUNTS.match(partition.mountpoint)
        and "ro" not in partition.opts.split(",")
        and Path(partition.mountpoint).is_dir()
    ]
    home = Path.home()
    holding_home = [p.device for p in partitions if home.is_relative_to(p.mountpoint)]
    mounts = {holding_home[-1] if holding_home else "": str(home)}
    for partition in partitions:
        mounts.setdefault(partition.device, partition.mountpoint)
    return [*mounts.values()]


def _size(size: float, step: int = 1024) -> str:
    """Disks are sold in steps of 1000, and memory in steps of 1024."""
    size /= step**2
    if round(size) < 1000:
        return f"{size:.0f} MB"
    size, unit = (size / step, "GB") if round(size / step) < 1000 else (size / step**2, "TB")
    return f"{size:.{int(size < 100)}f}".removesuffix(".0") + f" {unit}"
