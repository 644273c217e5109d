"""Running the policy's checks that the gate would not accept yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from git_chimera.errors import BadInputError
from git_chimera.git.scratch import Scratch
from git_chimera.git.snapshot import Snapshot
from git_chimera.ledger.checkout import temporary_checkout
from git_chimera.ledger.policy.parser import POLICY_PATH, Check
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.process.runner import platform_name
from git_chimera.ledger.status import Status, status
from git_chimera.ledger.wrap import WrapOptions, Wrapped, wrap
from git_chimera.store.log import Store
from git_chimera.store.record import Json
from git_chimera.util.text import short_id


@dataclass(frozen=True)
class Listener:
    """Told as each check starts and ends."""

    on_start: Callable[[Check], None] = lambda check: None
    on_end: Callable[[Check, Wrapped], None] = lambda check, wrapped: None


@dataclass(frozen=True)
class Checked:
    status: Status  # afterwards
    runs: dict[str, Wrapped]  # by check name

    @property
    def ok(self) -> bool:
        passed = all(run.claim.outcome == "VALIDATED" and run.id for run in self.runs.values())
        return passed and all(result.accepted for result in self.status.checks)

    def to_json(self) -> Json:
        def run_of(name: str) -> Json:
            run = self.runs.get(name)
            return {
                "ran": bool(run),
                "outcome": run and run.claim.outcome,
                "exit_code": run and run.exit_code,
            }

        checks = [
            {**result.to_json(), **run_of(result.check.name)} for result in self.status.checks
        ]
        return {**self.status.to_json(), "status": "PASS" if self.ok else "FAIL", "checks": checks}


def required_checks(team: Team, where: str) -> list[Check]:
    if not team.policy.require:
        raise BadInputError(
            "NO_POLICY",
            f"{POLICY_PATH} {where} requires no check",
            "`git chimera policy init` proposes one. The gate reads it from the base, so"
            " merge it first.",
        )
    return [team.policy.checks[name] for name in team.policy.require]


def check(
    store: Store,
    names: Sequence[str],
    options: WrapOptions,
    listener: Listener,
    *,
    force: bool = False,
    commit: str | None = None,
    base: str | None = None,
) -> Checked:
    commit = store.repo.commit(commit)[0] if commit else None
    source = store.repo.commit(base)[0] if base else commit
    team = Team.at(store.repo, source) if source else Team.here(store.repo)
    where = f"in {short_id(source)}" if source else "here"
    checks = [team.policy.named(name) for name in dict.fromkeys(names)] or required_checks(
        team, where
    )
    before = status(store, team=team, checks=checks, commit=commit)
    due = [result.check for result in before.checks if force or not result.accepted]
    runs = {one.name: run for one, run in run_checks(store, due, options, listener, commit)}
    return Checked(status(store, team=team, checks=checks, commit=commit) if runs else before, runs)


def _has_other_bytes(store: Store, commit: str) -> bool:
    if store.repo.worktree is None:
        return False
    with Scratch(store.repo) as scratch:
        return Snapshot(scratch).tree != store.repo.commit(commit)[1]


def run_checks(
    store: Store,
    checks: Sequence[Check],
    options: WrapOptions,
    listener: Listener,
    commit: str | None,
) -> Iterator[tuple[Check, Wrapped]]:
    """Run each in the working tree, or in a fresh checkout of `commit`."""
    for one in checks:
        if not one.accepts_platform(platform_name()):
            store.reporter.warn(
                f"{one.name} was not run: it needs {one.platform}, not {platform_name()}"
            )
            continue
        if commit and _has_other_bytes(store, commit):
            store.reporter.warn(
                f"your checkout differs from {short_id(commit)}. PATH, PYTHONPATH and editable"
                " installs are"
                " redirected; whatever else was built or linked from it is not"
            )
        listener.on_start(one)
        if commit:
            with temporary_checkout(store.repo, commit, one, console=options.console) as checkout:
                run = wrap(store, one.argv, options, check=one, place=checkout.repo)
        else:
            run = wrap(store, one.argv, options, check=one)
        listener.on_end(one, run)
        yield one, run
        if run.interrupted:
            return
