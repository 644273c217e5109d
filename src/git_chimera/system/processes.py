"""Finding the descendants of a process, and sending signals to them."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def family(pid: int) -> list[int]:
    """`pid` and its descendants."""
    children: dict[int, list[int]] = {}
    for child, parent in _parents():
        children.setdefault(parent, []).append(child)
    members = [pid]
    for member in members:
        members += children.pop(member, [])
    return members


def signal_all(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _parents() -> list[tuple[int, int]]:
    pairs = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            after_name = (entry / "stat").read_bytes().rpartition(b")")[2]
            pairs.append((int(entry.name), int(after_name.split()[1])))
    if not pairs:
        with suppress(OSError):
            listing = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, check=False)
            numbers = [int(word) for word in listing.stdout.split()]
            pairs = list(zip(numbers[::2], numbers[1::2], strict=False))
    return pairs
