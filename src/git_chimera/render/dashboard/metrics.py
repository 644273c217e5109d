"""Experiments' metrics as bars."""

from collections.abc import Sequence
from typing import NamedTuple

from git_chimera.memory.entries import Entry
from git_chimera.memory.records import Commit

_MOST_METRICS = 9
_MOST_BARS = 10


class Bar(NamedTuple):
    label: str
    value: str
    start: float  # both out of 100, on a scale that includes zero
    width: float
    failed: bool


class Metric(NamedTuple):
    name: str
    bars: Sequence[Bar]


def metrics(experiments: Sequence[Entry[Commit]]) -> list[Metric]:
    """The most often reported first. `experiments` come newest first."""
    readings: dict[str, list[tuple[str, float, bool]]] = {}
    for entry in reversed(experiments):
        if experiment := entry.record.experiment:
            for name, value in experiment.metrics.items():
                if type(value) in (int, float) and abs(value) < 1e300:
                    label = experiment.id or entry.record.title
                    readings.setdefault(name, []).append((label, value, entry.failed))
    common = sorted(readings, key=lambda name: (-len(readings[name]), name))[:_MOST_METRICS]
    return [Metric(name, _bars(readings[name][-_MOST_BARS:])) for name in common]


def _bars(readings: Sequence[tuple[str, float, bool]]) -> list[Bar]:
    values = [0, *(value for _, value, _ in readings)]
    low, span = min(values), max(values) - min(values) or 1
    return [
        Bar(
            label,
            f"{value:,.6g}",
            round((min(value, 0) - low) / span * 100, 1),
            round(abs(value) / span * 100, 1),
            failed,
        )
        for label, value, failed in readings
    ]
