"""`git chimera gate` from end to end: find the change, fetch, judge, perhaps run again."""

from collections.abc import Sequence
from dataclasses import replace

from git_chimera.errors import BadInputError, ChimeraError
from git_chimera.ledger.checks import Listener, required_checks, run_checks
from git_chimera.ledger.policy.team import SIGNERS_PATH, Team
from git_chimera.ledger.verdict import State
from git_chimera.ledger.wrap import WrapOptions
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.sync.api import Sync
from git_chimera.sync.ci import Change, detect_change, job_commits
from git_chimera.sync.remote import STAGING_PREFIX, Remote, choose_remote, remote_names
from git_chimera.sync.transport import fetch_revision
from git_chimera.util.text import short_id
from git_chimera.verify.findings import Finding
from git_chimera.verify.gate import GateCheck, GateReport, after_rerun, judge_commit

_NOT_FETCHED = "records are not fetched into this clone, so it may have run elsewhere"


def gate(
    store: Store,
    revision: str | None,
    base: str | None,
    fetch: Sequence[str],
    rerun: WrapOptions | None,
) -> GateReport:
    # With a base of the user's own, the surrounding CI job may be about another repository.
    is_jobs_clone = base is None or store.repo.head().commit in job_commits()
    change = detect_change() if is_jobs_clone else Change()
    remotes = [choose_remote(store, name) for name in fetch]
    code_remotes = [
        *([choose_remote(store, "origin")] if remotes and "origin" in remote_names(store) else []),
        *remotes,
    ]
    remarks: list[str] = []
    target = _find(store, code_remotes, [base] if base else change.bases, "base")
    commit = _find(store, code_remotes, [revision or change.head or "HEAD"], "commit")
    team = Team.at(store.repo, target)
    checks = required_checks(team, f"in the base {short_id(target)}")

    refused: list[Finding] = []
    for remote in remotes:
        refused += _fetch(store, remote, team, remarks)
    if remotes and change.fork:
        try:
            refused += _fetch(store, choose_remote(store, change.fork), team, remarks)
        except ChimeraError as error:
            remarks.append(f"The fork's records are not fetched: {error.message}")

    report = judge_commit(store, team, checks, commit, target)
    results = {one.result.check.name: one for one in report.checks}
    for check, run in run_checks(store, checks, rerun, Listener(), commit) if rerun else ():
        results[check.name] = after_rerun(store, team, results[check.name], run, report.tree)

    fetched = bool(remotes or store.repo.refs(STAGING_PREFIX))
    may_lack = not fetched and (report.ledger_tip is None or bool(remote_names(store)))
    behind = _is_behind(store, commit, target, change.test_merge)
    if behind:
        remarks.append(
            "The commit is behind the base: what a merge would hold has not been checked."
        )
    if not team.requires_signatures:
        remarks.append(
            f"No signatures are required by the base, so anyone's claim counts. See {SIGNERS_PATH}."
        )
    ours, theirs = store.repo.resolve(f"{commit}:.chimera", f"{target}:.chimera")
    policy = "" if ours == theirs else f" --base {short_id(target)}"
    return replace(
        report,
        checks=[_advised(one, commit, policy, may_lack) for one in results.values()],
        errors=[*refused, *report.errors],
        fetched=fetched,
        behind_base=behind,
        remarks=remarks,
    )


def _find(store: Store, remotes: Sequence[Remote], names: Sequence[str], role: str) -> str:
    """The commit for the first of `names` that can be had. CI clones hold next to nothing."""
    if not names:
        raise BadInputError(
            "NO_BASE",
            "the gate needs the branch that the change aims at, to read the policy from",
            "Give it, as in `git chimera gate --base origin/main`.",
        )
    for name in names:
        if found := _fetched(store, remotes, name) or _local(store, name):
            return store.repo.commit(found)[0]
    raise BadInputError(
        "UNKNOWN_REVISION",
        f"the {role} {names[0]!r} is not in this clone",
        "Check its spelling."
        + ("" if remotes else " In a shallow clone, --fetch origin brings it."),
    )


def _local(store: Store, name: str) -> str | None:
    return store.repo.resolve(f"{name}^{{commit}}")[0]


def _fetched(store: Store, remotes: Sequence[Remote], name: str) -> str | None:
    """A remote's branch is asked for anew: our copy may still allow a key that was revoked."""
    for remote in remotes:
        branch = name.removeprefix("refs/remotes/").removeprefix(f"{remote.target}/")
        if name.endswith(f"{remote.target}/{branch}"):
            return fetch_revision(store, remote, f"refs/heads/{branch}")
    if _local(store, name):
        return None
    if store.repo.is_object_id(name):
        return next(filter(None, (fetch_revision(store, remote, name) for remote in remotes)), None)
    return fetch_revision(store, remotes[0], f"refs/heads/{name}") if remotes else None


def _fetch(store: Store, remote: Remote, team: Team, remarks: list[str]) -> list[Finding]:
    streams = Sync(store).fetch_ledger(remote, team).streams
    if not any(name.endswith(LEDGER) for name in remote.staged(store)):
        remarks.append(f"{remote.label} holds no ledger. Has `git chimera sync` been run?")
    return [error for stream in streams for error in stream.errors]


def _is_behind(store: Store, commit: str, base: str, test_merge: str | None) -> bool | None:
    repo = store.repo
    if repo.is_ancestor(base, commit):
        return False
    if not repo.shallow_commits() or repo.git.attempt("merge-base", base, commit).returncode == 0:
        return True
    merged, own = repo.resolve(f"{test_merge}^{{tree}}", f"{commit}^{{tree}}")
    return merged != own if merged and test_merge not in (None, commit) else None


def _advised(one: GateCheck, commit: str, policy: str, may_lack: bool) -> GateCheck:
    """`policy` is the option, if any is needed, by which `check` reads the base's policy."""
    result = one.result
    if result.accepted:
        return one
    run = f"`git chimera check {result.check.name}{policy}` on {short_id(commit)}"
    advice = {
        State.FAILING: f"Fix it and commit, or, if it is flaky, run {run}; then sync.",
        State.FLAKY: "The policy forbids flaky checks: fix the cause, and check the new commit.",
        State.UNTRUSTED: f"Run {run} with a key that {SIGNERS_PATH} allows on the base; then sync.",
    }.get(result.state, f"Run {run}, then `git chimera sync`.")
    found = result.verdict.evidence
    if found and found.claim is None:
        advice = "Upgrade git-chimera; `git chimera verify` says what it cannot read."
    if may_lack and result.state in (State.MISSING, State.STALE):
        reason = _NOT_FETCHED if found is None else f"{result.verdict.reason}; {_NOT_FETCHED}"
        result = replace(result, verdict=replace(result.verdict, reason=reason))
        advice = f"If a teammate ran it, add --fetch origin. If not, r{advice[1:]}"
    return replace(one, result=result, advice=advice)
