"""Did the required checks pass on exactly this commit's bytes? Judged from the ledger's objects."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from git_chimera.git.diff import Worktree
from git_chimera.git.scratch import Scratch
from git_chimera.ledger.policy.parser import Check
from git_chimera.ledger.policy.team import Team, filtered_tree
from git_chimera.ledger.records import Claim, Label
from git_chimera.ledger.status import CheckResult, result_of
from git_chimera.ledger.verdict import (
    Evidence,
    State,
    Target,
    Verdict,
    is_observed,
    is_on,
    is_run_of,
    judge,
    standing_origins,
    tally,
    why_inexact,
)
from git_chimera.ledger.wrap import Wrapped
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.store.record import Json
from git_chimera.util.text import count, one_line, short_id
from git_chimera.verify.audit import Audit
from git_chimera.verify.findings import Finding
from git_chimera.verify.report import audit_logs
from git_chimera.verify.spec import Entry


@dataclass(frozen=True)
class GateCheck:
    result: CheckResult
    passes: Sequence[str]  # the claims that say it passed on these bytes
    advice: str | None = None
    rerun: str | None = None  # the outcome of the gate's own run
    contradicted: Sequence[str] = ()

    def to_json(self) -> Json:
        own = {"advice": self.advice, "rerun": self.rerun, "contradicted": list(self.contradicted)}
        return {**self.result.to_json(), **own}


@dataclass(frozen=True, kw_only=True)
class GateReport:
    commit: str
    tree: str
    base: str
    signed: bool
    checks: Sequence[GateCheck]
    errors: Sequence[Finding]
    ledger_tip: str | None
    #: Whether this clone has ever looked at a remote's ledger.
    fetched: bool = False
    behind_base: bool | None = None
    remarks: Sequence[str] = ()

    @property
    def status(self) -> str:
        return "PASS" if not self.errors and all(c.result.accepted for c in self.checks) else "FAIL"

    def to_json(self) -> Json:
        return {
            "status": self.status,
            "commit": self.commit,
            "tree": self.tree,
            "base": self.base,
            "signed": self.signed,
            "ledger_tip": self.ledger_tip,
            "fetched": self.fetched,
            "behind_base": self.behind_base,
            "checks": [check.to_json() for check in self.checks],
            "errors": [error.to_json() for error in self.errors],
            "remarks": list(self.remarks),
        }


@dataclass
class _Gathered:
    check: Check
    target: Target
    here: dict[str, list[Entry]] = field(default_factory=dict)  # each record, in each commit
    elsewhere: Entry | None = None

    def observe(self, entry: Entry) -> None:
        if not is_run_of(self.check, entry.fields):
            return
        if is_on(self.target, entry.fields):
            self.here.setdefault(entry.id, []).append(_brief(entry))
        elif isinstance(entry.record, Claim) and is_observed(self.check, entry.record):
            self.elsewhere = max(self.elsewhere or entry, entry, key=_time)


def judge_commit(
    store: Store, team: Team, checks: Sequence[Check], commit: str, base: str
) -> GateReport:
    """`team` and `checks` must come from `base`, never from the change."""
    tree, base_tree = store.repo.commit(commit)[1], store.repo.commit(base)[1]
    with Scratch(store.repo) as scratch:
        gathered = [
            _Gathered(c, Target(tree, filtered_tree(scratch, c, tree, base_tree))) for c in checks
        ]
    labels: dict[str, list[tuple[Entry, Label]]] = {}

    def observe(entry: Entry) -> None:
        if isinstance(entry.record, Label):
            labels.setdefault(entry.record.claim_id, []).append((entry, entry.record))
        elif entry.fields.get("type") == Claim.TYPE and (
            entry.record or entry.id not in team.policy.quarantine
        ):
            for one in gathered:
                one.observe(entry)

    with store.reader() as reader:
        audit = Audit(reader, store.reporter, team, observe=observe)
        tips = audit_logs(store, reader, audit, LEDGER)
        errors = [finding for finding in audit.conclude(only=LEDGER) if not finding.is_warning]

    def evidence(copies: Sequence[Entry]) -> Evidence:
        first = copies[0]
        signer = team.signers.identify(copy.key for copy in copies if copy.key)
        trusted = (
            (e.id, label)
            for e, label in labels.get(first.id, ())
            if team.trusts(audit.signer(e.key))
        )
        return Evidence(
            id=first.id,
            claim=first.record if isinstance(first.record, Claim) else None,
            commits=[copy.commit for copy in copies],
            signer=signer,
            trusted=team.trusts(signer),
            origins=standing_origins(trusted),
        )

    results = []
    for one in gathered:
        here = [
            evidence(copies)
            for copies in sorted(one.here.values(), key=lambda c: _time(c[0]), reverse=True)
        ]
        elsewhere = evidence([one.elsewhere]) if one.elsewhere else None
        tallied = tally(one.check, here, lambda oid: audit.parents[LEDGER].get(oid, ()))
        verdict = judge(one.check, tallied, elsewhere)
        passes = [found.id for found in here if found.claim and found.claim.outcome == "VALIDATED"]
        results.append(
            GateCheck(result_of(store.repo, team, one.check, verdict, Worktree(commit, {})), passes)
        )
    return GateReport(
        commit=commit,
        tree=tree,
        base=base,
        signed=team.requires_signatures,
        checks=results,
        errors=errors,
        ledger_tip=tips.get(LEDGER),
    )


def after_rerun(store: Store, team: Team, before: GateCheck, run: Wrapped, tree: str) -> GateCheck:
    """What the gate saw for itself outweighs what the ledger says."""
    claim, result = run.claim, before.result
    own = Evidence(id=run.id or "", claim=claim, commits=(), signer=None, trusted=True)
    doubt = why_inexact(claim) or (
        claim.git.tree != tree and "its checkout differs from the commit"
    )
    contradicted: Sequence[str] = ()
    if claim.outcome == "CONTRADICTED":
        contradicted = before.passes
        against = (
            f", which contradicts {count(len(contradicted), 'claim')}: " if contradicted else ""
        )
        reason = f"failed when the gate ran it{against}{', '.join(map(short_id, contradicted[:5]))}"
        verdict = Verdict(State.FAILING, reason, own)
    elif claim.outcome == "UNSETTLED" or doubt:
        reason = f"the gate's own run does not count: {one_line(str(doubt or claim.reason))}"
        verdict = Verdict(State.UNSETTLED, reason, own)
    elif result.state in (State.FAILING, State.FLAKY):
        verdict = Verdict(
            State.FLAKY, "passed when the gate ran it, but has also failed on these bytes", own
        )
    else:
        verdict = Verdict(
            State.CURRENT,
            "passed when the gate ran it",
            result.verdict.evidence if result.accepted else own,
        )
    judged = result_of(store.repo, team, result.check, verdict, Worktree(None, {}))
    return replace(before, result=judged, rerun=claim.outcome, contradicted=contradicted)


def _brief(entry: Entry) -> Entry:
    """Without the bulk, as any number of runs may be on the same bytes."""
    claim = entry.record
    if isinstance(claim, Claim) and claim.outcome != "CONTRADICTED":  # a failure's output is shown
        git = replace(claim.git, changes={})
        claim = replace(claim, stdout_excerpt=None, stderr_excerpt=None, git=git)
    return replace(entry, fields={"at": entry.fields.get("at")}, record=claim)


def _time(entry: Entry) -> str:
    return str(entry.fields.get("at") or "")
