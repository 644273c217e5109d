"""What the page shows, gathered from the library. Every list has a bound."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from sqlite3 import Connection
from typing import Any

from git_chimera.api import Repository
from git_chimera.errors import BadInputError
from git_chimera.ledger.records import Session
from git_chimera.ledger.status import status
from git_chimera.memory.branch_view import BranchView
from git_chimera.memory.entries import Entry
from git_chimera.memory.freshness import Checker
from git_chimera.memory.index import MEMORIES
from git_chimera.memory.records import TURNS, Branch, Commit, Decision, Merge, Remembered, Turn
from git_chimera.reliability.flaky import flaky
from git_chimera.reliability.rates import groups_of
from git_chimera.reliability.runs import Run
from git_chimera.reliability.stats import Rate
from git_chimera.render.dashboard.charts import charts
from git_chimera.render.dashboard.graph import lay_out
from git_chimera.render.dashboard.metrics import metrics
from git_chimera.render.dashboard.stories import session_stories
from git_chimera.store.cache import lookup
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.store.schema import timestamp
from git_chimera.util.times import microseconds

_MOST_CHOICES = 50
_IN_GRAPH: tuple[type[Remembered], ...] = (Branch, Commit, Decision, Merge)


def gather(repository: Repository, rows: int, *, include_turns: bool) -> dict[str, Any]:
    """`rows` is the length of the longest lists."""
    store, repo = repository.store, repository.store.repo
    head, conflicts = repo.head().commit, repository.facts.conflicts()
    bullets = sorted(repository.playbook.bullets("project"), key=lambda bullet: -bullet.score)
    return {
        "project": (repo.worktree or repo.common_dir).name,
        "head": head,
        "branch": repo.branch(),
        "written": timestamp(),
        **_checks(store, head, rows),
        **_evidence(repository, repository.reliability.runs(), rows),
        **_memory(store, rows),
        "bullets": bullets[:rows],
        "bullets_total": len(bullets),
        "conflicts": conflicts[: rows // 4],
        "conflicts_total": len(conflicts),
        "turns": _turns(store, rows) if include_turns else None,
    }


def _checks(store: Store, head: str | None, rows: int) -> dict[str, Any]:
    try:
        judged = status(store, commit=head) if head else None
    except BadInputError as error:
        return {"checks": [], "from_policy": True, "checks_problem": error.message}
    return {
        "checks": judged.checks[:rows] if judged else [],
        "from_policy": bool(judged and judged.from_policy),
        "checks_problem": None if head else "There is no commit to judge yet.",
    }


def _evidence(repository: Repository, runs: Sequence[Run], rows: int) -> dict[str, Any]:
    store, groups = repository.store, groups_of(runs)
    sizes = sorted((len(group.runs) for group in groups), reverse=True)[: rows // 2]
    choices: dict[str, Counter[str]] = {}
    for group in groups:
        for key, name in group.names.items():
            choices.setdefault(key, Counter()).update({name: len(group.runs)} if name else {})
    query = "SELECT count(*) FROM records WHERE type = ? AND readable"
    sessions = store.cache.query(
        lambda db: db.execute(query, (Session.TYPE,)).fetchone()[0], logs=[LEDGER]
    )
    return {
        "claims": len(runs),
        "first_attempts": Rate.of(run.passed for run in runs if not run.retry and run.organic),
        "choices": {
            key: sorted(name for name, _ in choices.get(key, Counter()).most_common(_MOST_CHOICES))
            for key in ("agent_id", "model_version", "task_type")
        },
        "charts": charts(runs, max(rows // 16, 1)),
        "groups": [group for group in groups if len(group.runs) >= sizes[-1]][: len(sizes)],
        "groups_total": len(groups),
        "sessions": session_stories(repository, runs, rows // 2),
        "sessions_total": sessions,
        "flaky": flaky(store, runs)[:10],
        "failures": repository.claims.find(outcome="CONTRADICTED", limit=rows),
        "failures_total": sum(run.failed for run in runs),
    }


def _memory(store: Store, rows: int) -> dict[str, Any]:
    def ask(db: Connection) -> tuple[list[Entry[Remembered]], list[Entry[Commit]]]:
        view = BranchView(store, db, None)
        entries = [e for kind in _IN_GRAPH for e in islice(view.newest(kind), rows + 1)]
        places = "SELECT seq FROM records WHERE id = ?"
        entries.sort(
            key=lambda e: (microseconds(e.record.at), db.execute(places, (e.id,)).fetchone()),
            reverse=True,
        )
        return entries, list(islice(view.newest(Commit, tag="experiment"), rows // 4))

    entries, experiments = store.cache.query(ask, MEMORIES)
    checker = Checker(store.repo)
    graph = lay_out([entry.checked(checker) for entry in entries[:rows]])
    return {
        "graph": graph,
        "graph_is_cut": len(entries) > rows,
        "lanes": 1 + max((max(row.lane, row.merged_from or 0) for row in graph), default=0),
        "experiments": experiments,
        "metrics": metrics(experiments),
    }


def _turns(store: Store, rows: int) -> list[Turn]:
    if not store.has_private:
        return []

    def ask(db: Connection) -> list[Turn]:
        found = lookup.all_of(store.private, db, Turn, TURNS)
        return [stored.record for stored in islice(found, rows)]

    return store.private.cache.query(ask, logs=[TURNS])
