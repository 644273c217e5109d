"""Repair loops: those that `wrap` was told about, and those that the outcomes show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from git_chimera.reliability.runs import Run, grouped
from git_chimera.store.record import Json
from git_chimera.util.text import command_line, short_id

BASELINE, ATTEMPT, AFTER_FIX = "baseline", "repair_attempt", "same_scope_after_fix"


@dataclass(frozen=True)
class Loop:
    id: str
    runs: Sequence[Run]
    labelled: bool

    @property
    def phases(self) -> Counter[str]:
        if self.labelled:
            return Counter(run.profile.repair_phase or "none" for run in self.runs)
        return Counter([BASELINE, *[ATTEMPT] * (len(self.runs) - 2), AFTER_FIX])

    @property
    def status(self) -> Literal["complete", "open", "malformed"]:
        """Complete takes a pass: a run that is only called the fix does not end a loop."""
        if not self.labelled:
            return "complete"
        if not self.phases[BASELINE]:
            return "malformed"
        after = [r for r in self.runs if r.profile.repair_phase == AFTER_FIX and r.settled]
        return "complete" if after and after[-1].passed else "open"

    @property
    def missing_phase(self) -> str | None:
        return {"open": AFTER_FIX, "malformed": BASELINE}.get(self.status)

    @property
    def next_action(self) -> str | None:
        phase, name = self.missing_phase, command_line([self.id])
        return phase and f"Wrap the check with --repair-loop-id {name} --repair-phase {phase}."

    def to_json(self) -> Json:
        phases = self.phases
        return {
            "repair_loop_id": self.id,
            "source": "labelled" if self.labelled else "found",
            "status": self.status,
            "complete": self.status == "complete",
            "total_claims": len(self.runs),
            "phase_counts": dict(phases),
            **{
                f"{phase}_count": phases[phase]
                for phase in (BASELINE, AFTER_FIX, "regression_check")
            },
            "validated": sum(run.passed for run in self.runs),
            "contradicted": sum(run.failed for run in self.runs),
            "latest_status": self.runs[-1].profile.outcome.lower(),
            "missing_phase": self.missing_phase,
            "next_action": self.next_action,
            "scope_paths": sorted({path for run in self.runs for path in run.scope_paths}),
            "session_id": self.runs[0].session_id,
            "started_at": self.runs[0].at,
            "claim_ids": [run.id for run in self.runs],
        }


@dataclass(frozen=True)
class Loops:
    loops: Sequence[Loop]  # newest first
    total: int

    def to_json(self) -> Json:
        listed = [loop.to_json() for loop in self.loops]
        return {
            "schema_version": 1,
            "count": self.total,
            "more": self.total > len(listed),
            "repair_loops": listed,
            **{
                f"{status}_loops": [loop for loop in listed if loop["status"] == status]
                for status in ("complete", "open", "malformed")
            },
            "next_actions": [loop["next_action"] for loop in listed if loop["next_action"]],
        }


def repair_loops(runs: Sequence[Run]) -> list[Loop]:
    """Newest first."""
    named = grouped((run for run in runs if run.repair_loop_id), lambda run: run.repair_loop_id)
    loops = [Loop(str(name), members, labelled=True) for name, members in named.items()]
    loops += _found(runs)
    return sorted(loops, key=lambda loop: (loop.runs[-1].at or "", loop.runs[-1].seq), reverse=True)


def _found(runs: Sequence[Run]) -> Iterator[Loop]:
    """Failures of one command in one session, then its pass. On the same bytes, that is luck."""
    failing: dict[tuple[str, str, str | None], list[Run]] = {}
    for run in runs:
        key = (run.session_id or run.profile.agent_id, run.command, run.platform)
        if run.failed and run.organic and not run.repair_loop_id:
            failing.setdefault(key, []).append(run)
        elif run.passed and (waiting := failing.get(key)) and run.follows(waiting[-1]):
            failures, bytes_now = failing.pop(key), run.filtered or run.tree
            if not bytes_now or all(bytes_now != (one.filtered or one.tree) for one in failures):
                yield Loop(f"found-{short_id(failures[0].id)}", [*failures, run], labelled=False)
