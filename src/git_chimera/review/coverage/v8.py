"""Reading the coverage that Node writes to the folder in NODE_V8_COVERAGE."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from git_chimera.review.coverage.statements import Statement


class Range(NamedTuple):
    """A stretch of a script in UTF-16 units, and how often it ran. Inner ranges override it."""

    start: int
    end: int
    times: int


def loaded_scripts(folder: Path, top: Path) -> dict[str, list[list[Range]]]:
    """Return, for each file under `top` that was loaded, its ranges in each process."""
    scripts: dict[str, list[list[Range]]] = {}
    for path, ranges in _scripts(folder):
        if path.is_relative_to(top) and "node_modules" not in path.parts and ranges:
            scripts.setdefault(str(path.relative_to(top)), []).append(ranges)
    return scripts


def fits(ranges: list[Range], data: bytes) -> bool:
    """Return whether the ranges are about these very bytes, and not about a transformed copy."""
    return ranges[0].end == _units(data)


def has_run(loads: list[list[Range]], data: bytes) -> Callable[[Statement], bool]:
    """Return the test of whether a statement in `data` ran in any of these processes."""
    covered = bytearray(_units(data) + 1)
    for ranges in loads:
        here = bytearray(len(covered))
        for start, end, times in sorted(ranges, key=lambda one: (one.start, -one.end)):
            here[start:end] = bytes([times > 0]) * len(here[start:end])
        covered = bytearray((int.from_bytes(covered) | int.from_bytes(here)).to_bytes(len(here)))
    if data.isascii():
        return lambda statement: bool(covered[statement.start_byte])
    return lambda statement: bool(covered[_units(data[: statement.start_byte])])


def _scripts(folder: Path) -> Iterator[tuple[Path, list[Range]]]:
    for file in folder.glob("coverage-*.json"):
        with suppress(ValueError, KeyError):  # A process that is killed leaves half a file.
            for script in json.loads(file.read_bytes())["result"]:
                if script["url"].startswith("file:"):
                    ranges = [
                        Range(one["startOffset"], one["endOffset"], one["count"])
                        for function in script["functions"]
                        for one in function["ranges"]
                    ]
                    yield Path(unquote(urlsplit(script["url"]).path)), ranges


def _units(data: bytes) -> int:
    return len(data.decode(errors="replace").encode("utf-16-le")) // 2
