"""Pass rates over time, as coordinates for the page's SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from git_chimera.reliability.drift import GroupDrift, judge_groups
from git_chimera.reliability.runs import Run, by_time, grouped
from git_chimera.reliability.stats import Rate

LEFT, RIGHT, TOP, BOTTOM = 38, 392, 10, 130
_MOST_POINTS = 20
_FEWEST_RUNS = 15
_MOST_TASKS = 12
_MOST_CHANGES = 12


class Point(NamedTuple):
    x: float
    rate: Rate
    first: Run
    last: Run


def height(rate: float) -> float:
    return round(BOTTOM - rate * (BOTTOM - TOP), 1)


@dataclass(frozen=True)
class Chart:
    """Runs are spaced evenly, so that a quiet month does not squeeze a busy day."""

    agent: str
    model: str | None
    task: str | None  # None for all task types together
    drift: GroupDrift

    @property
    def rate(self) -> Rate:
        return Rate.of(run.passed for run in self.drift.tested)

    def x(self, place: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * place / len(self.drift.tested), 1)

    @property
    def points(self) -> list[Point]:
        runs = self.drift.tested
        number = min(max(len(runs) // _FEWEST_RUNS, 1), _MOST_POINTS)
        edges = [len(runs) * step // number for step in range(number + 1)]
        return [
            Point(self.x((a + b) / 2), Rate.of(r.passed for r in runs[a:b]), runs[a], runs[b - 1])
            for a, b in pairwise(edges)
        ]

    @property
    def band(self) -> str:
        points = self.points
        across = [
            (LEFT, points[0].rate),
            *((p.x, p.rate) for p in points),
            (RIGHT, points[-1].rate),
        ]
        upper = [f"{x},{height(rate.interval[1])}" for x, rate in across]
        lower = [f"{x},{height(rate.interval[0])}" for x, rate in reversed(across)]
        return " ".join(upper + lower)

    @property
    def line(self) -> str:
        return " ".join(f"{point.x},{height(point.rate.value or 0)}" for point in self.points)

    @property
    def levels(self) -> list[tuple[float, float, float]]:
        """From, to and height of the mean rate between change points."""
        changes = self.drift.changes[-_MOST_CHANGES:]
        if not changes:
            return []
        edges = [changes[0].place - changes[0].before.total, *(c.place for c in changes)]
        rates = [changes[0].before, *(change.after for change in changes)]
        return [
            (self.x(start), self.x(start + rate.total), height(rate.value or 0))
            for start, rate in zip(edges, rates, strict=True)
        ]

    @property
    def dates(self) -> list[tuple[float, str, str]]:
        """Place, anchor and text of the labels under the axis."""
        runs = self.drift.tested
        times = [run.at or "" for run in (runs[0], runs[len(runs) // 2], runs[-1])]
        one_day = times[0][:10] == times[-1][:10]
        texts = [at[:16].replace("T", " ") if one_day else at[:10] for at in times]
        return list(
            zip((LEFT, (LEFT + RIGHT) / 2, RIGHT), ("start", "middle", "end"), texts, strict=True)
        )


def charts(runs: Sequence[Run], limit: int) -> list[Chart]:
    """For all work, then for each common task type. Advisories first, then the busiest."""
    settled = [run for run in by_time(runs) if run.settled]
    tasks = grouped(
        (run for run in settled if run.profile.task_type), lambda r: r.profile.task_type
    )
    common = sorted(tasks.items(), key=lambda task: -len(task[1]))[:_MOST_TASKS]
    found = []
    for task, members in [(None, settled), *common]:
        groups = grouped(members, lambda run: (run.profile.agent_id, run.profile.model_version))
        names: dict[str | None, tuple[str, str | None]] = {repr(key): key for key in groups}
        judged = judge_groups({name: groups[key] for name, key in names.items()})
        drawable = [Chart(*names[one.group], task, one) for one in judged if one.tested]
        drawable.sort(key=lambda chart: (not chart.drift.fall, -len(chart.drift.tested)))
        found += drawable[:limit]
    return found
