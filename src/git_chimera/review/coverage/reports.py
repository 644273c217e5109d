"""Reading coverage reports: lcov, Cobertura and Go's profiles."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

MAX_COVERAGE_BYTES = 256 << 20

#: For each file, as the report names it, whether each of its executable lines ran.
Report = dict[str, dict[int, bool]]

_GO_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)\s*$")
_LONGEST_GO_BLOCK = 100_000


class UnreadableCoverageError(ValueError):
    """A report is in no known format, or is broken."""


def parse_report(text: str) -> Report:
    start = text.lstrip()[:5].lower()
    read = _cobertura if start.startswith("<") else _go_profile if start == "mode:" else _lcov
    report: Report = {}
    try:
        for name, line, has_run in read(text):
            lines = report.setdefault(name.replace("\\", "/"), {})
            lines[line] = has_run or lines.get(line, False)
    except (ValueError, KeyError, ElementTree.ParseError) as error:
        raise UnreadableCoverageError(f"it is broken ({error})") from None
    if not report:
        raise UnreadableCoverageError("it holds no lcov, Cobertura or Go coverage")
    return report


def _lcov(text: str) -> Iterator[tuple[str, int, bool]]:
    name = ""
    for row in text.splitlines():
        key, _, value = row.strip().partition(":")
        if key.upper() == "SF":
            name = value.strip()
        elif key.upper() == "DA" and name:
            line, hits, *_ = value.split(",")
            yield name, int(line), float(hits) > 0


def _cobertura(text: str) -> Iterator[tuple[str, int, bool]]:
    root = ElementTree.fromstring(text.strip())
    sources = [source.text.strip() for source in root.iter("source") if source.text]
    # With several sources, the report does not say in which of them a file is.
    folder = f"{sources[0].rstrip('/')}/" if len(sources) == 1 else ""
    for file in root.iter("class"):
        name = file.attrib["filename"]
        for line in file.iter("line"):
            has_run = float(line.attrib["hits"]) > 0
            yield (
                name if name.startswith("/") else folder + name,
                int(line.attrib["number"]),
                has_run,
            )


def _go_profile(text: str) -> Iterator[tuple[str, int, bool]]:
    for name, first, last, hits in _GO_BLOCK.findall(text):
        for line in range(int(first), min(int(last), int(first) + _LONGEST_GO_BLOCK) + 1):
            yield name, line, int(hits) > 0
