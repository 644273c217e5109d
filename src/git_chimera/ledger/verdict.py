"""The table that turns claims into a check's state. Pure: `status` and `gate` both use it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from git_chimera.ledger.policy.parser import Check
from git_chimera.ledger.records import INVOCATION_ARTIFACT, Claim, FilteredTree, Label
from git_chimera.store.record import Json
from git_chimera.store.signing.signers import Signer
from git_chimera.store.walk import ancestors
from git_chimera.util.text import count, join_first, one_line


class State(StrEnum):
    CURRENT = "CURRENT"
    FLAKY = "FLAKY"
    FAILING = "FAILING"
    UNTRUSTED = "UNTRUSTED"
    UNSETTLED = "UNSETTLED"
    STALE = "STALE"
    MISSING = "MISSING"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A claim, with what the log knows about it. `claim` is None if it cannot be read."""

    id: str
    claim: Claim | None
    commits: Sequence[str]  # the log commits that hold it
    signer: Signer | None
    trusted: bool  # signed by an allowed key, or no signature is required
    origins: frozenset[str] = frozenset()  # what the standing, trusted labels call it


@dataclass(frozen=True)
class Target:
    """The bytes that a check is asked about."""

    tree: str
    filtered: FilteredTree | None = None


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: str
    evidence: Evidence | None = None


def standing_origins(labels: Iterable[tuple[str, Label]]) -> frozenset[str]:
    """What one claim's labels say, leaving out those that another supersedes."""
    labels = list(labels)
    superseded = {oid for _, label in labels for oid in label.supersedes}
    return frozenset(label.failure_origin for oid, label in labels if oid not in superseded)


def is_run_of(check: Check, fields: Json) -> bool:
    """Whether stored `fields` are of this command. Needs only the keys that every format keeps."""
    if fields.get("cwd") != check.cwd:
        return False
    if "argv_sha256" in fields and fields["argv_sha256"] == check.argv_sha256:
        return True
    return fields.get("argv") == list(check.argv) and not check.digest


def is_on(target: Target, fields: Json) -> bool:
    git, held, wanted = fields.get("git"), fields.get("filter"), target.filtered
    if isinstance(git, dict) and git.get("tree") == target.tree:
        return True
    if wanted is None or not isinstance(held, dict):
        return False
    its = (held.get("tree"), held.get("paths", []), held.get("ignore", []))
    return its == (wanted.tree, list(wanted.paths), list(wanted.ignore))


def is_observed(check: Check, claim: Claim) -> bool:
    return claim.capture == "wrap" and check.accepts_platform(claim.platform)


def why_inexact(claim: Claim) -> str | None:
    """Why the command may have seen other bytes than the claim's tree; None if it did not."""
    git = claim.git
    if git.tree is None:
        return f"its tree is unknown ({one_line(git.problem or 'none was recorded', 200)})"
    if git.moved:
        what = f": {join_first(git.moved_paths)}" if git.moved_paths else ""
        return one_line(git.problem, 200) if git.problem else f"files changed while it ran{what}"
    return why_hidden(git.hidden)


def rewritten_note(claim: Claim) -> str | None:
    names = join_first(claim.git.rewritten, 3)
    return f"written to while it ran, with the same bytes at the end: {names}" if names else None


def why_hidden(hidden: dict[str, str]) -> str | None:
    named = [f"{path} is {why}" for path, why in hidden.items()]
    return f"the tree cannot show all bytes: {join_first(named, 2)}" if named else None


@dataclass(frozen=True)
class Tally:
    """What a check's claims on some bytes come to. Each single claim is the newest of its sort."""

    unreadable: Evidence | None
    standing: Sequence[Evidence]  # failures that no pass has cleared
    cleared: int
    trusted_pass: Evidence | None
    any_pass: Evidence | None
    unsettled: Evidence | None
    uncounted: Evidence | None

    @property
    def deciding(self) -> list[Evidence]:
        """With `cleared`, these stand in for all of the claims, should more be added."""
        single = (self.trusted_pass, self.any_pass, self.unsettled, self.uncounted)
        return [*self.standing, *filter(None, single)]


def tally(
    check: Check,
    here: Sequence[Evidence],
    parents_of: Callable[[str], Iterable[str]],
    cleared: int = 0,
) -> Tally:
    """`here` holds the claims, newest first, but for `cleared` failures tallied before."""
    runs = [
        (found, found.claim) for found in here if found.claim and is_observed(check, found.claim)
    ]
    exact = [(found, claim) for found, claim in runs if why_inexact(claim) is None]
    passes = [(found, claim) for found, claim in exact if claim.outcome == "VALIDATED"]
    trusted = [(found, claim) for found, claim in passes if found.trusted]
    failures = {found.id: found for found, claim in exact if _counts_as_failure(found, claim)}
    standing = _uncleared(failures, [claim.seen for _, claim in trusted if claim.seen], parents_of)
    return Tally(
        unreadable=next((found for found in here if found.claim is None and found.trusted), None),
        standing=standing,
        cleared=cleared + len(failures) - len(standing),
        trusted_pass=trusted[0][0] if trusted else None,
        any_pass=passes[0][0] if passes else None,
        unsettled=next((found for found, claim in runs if _why_unsettled(claim)), None),
        uncounted=next((found for found in here if found.id not in failures), None),
    )


def judge(check: Check, here: Tally, elsewhere: Evidence | None = None) -> Verdict:
    """`elsewhere` is the check's last run on other bytes."""
    if here.unreadable:
        reason = "this version cannot read a record about these bytes"
        return Verdict(State.UNSETTLED, reason, here.unreadable)
    if here.standing:
        after = ", and no pass has seen that failure" if here.trusted_pass else ""
        return Verdict(State.FAILING, f"failed on these bytes{after}", here.standing[0])
    if (found := here.trusted_pass) and here.cleared:
        reason = f"passed on these bytes, after {count(here.cleared, 'failure')} on the same bytes"
        return Verdict(State.FLAKY, reason, found)
    if found and found.claim:
        caveat = f" ({note})" if (note := rewritten_note(found.claim)) else ""
        return Verdict(State.CURRENT, f"passed on these bytes{caveat}", found)
    if found := here.any_pass:
        how = f"under {found.signer}, a key that is not allowed" if found.signer else "unsigned"
        return Verdict(State.UNTRUSTED, f"passed on these bytes, but {how}", found)
    if (found := here.unsettled) and found.claim:
        why = one_line(str(_why_unsettled(found.claim)), 300)
        return Verdict(State.UNSETTLED, f"its run does not count: {why}", found)
    aside = f"; {_why_uncounted(check, here.uncounted)}" if here.uncounted else ""
    if elsewhere and elsewhere.claim:
        how = {"VALIDATED": "passed", "CONTRADICTED": "failed"}.get(elsewhere.claim.outcome, "ran")
        return Verdict(State.STALE, f"last {how} on other bytes{aside}", elsewhere)
    return Verdict(State.MISSING, f"no run counts{aside}" if aside else "never ran")


def _why_unsettled(claim: Claim) -> str | None:
    is_open = claim.outcome == "UNSETTLED"
    return why_inexact(claim) or ((claim.reason or "unsettled") if is_open else None)


def _counts_as_failure(found: Evidence, claim: Claim) -> bool:
    # Where two labels stand and disagree, the failure stands too.
    excused = (found.origins or {claim.failure_origin}) == {INVOCATION_ARTIFACT}
    return claim.outcome == "CONTRADICTED" and found.trusted and not excused


def _uncleared(
    failures: Mapping[str, Evidence],
    seen: Sequence[str],
    parents_of: Callable[[str], Iterable[str]],
) -> list[Evidence]:
    standing = dict(failures)
    held_in: dict[str, list[str]] = {}
    for found in failures.values():
        for commit in found.commits:
            held_in.setdefault(commit, []).append(found.id)
    for commit in ancestors(seen, parents_of):
        for oid in held_in.get(commit, ()):
            standing.pop(oid, None)
        if not standing:
            break
    return list(standing.values())


def _why_uncounted(check: Check, found: Evidence) -> str:
    claim = found.claim
    if claim and claim.capture != "wrap":
        return "a run on these bytes was only reported, not observed by wrap"
    if claim and not check.accepts_platform(claim.platform):
        return (
            f"a run on these bytes was on {one_line(str(claim.platform), 40)}, not {check.platform}"
        )
    if not found.trusted:
        return "a run on these bytes that did not pass has no allowed signature"
    return f"a failure on these bytes is labelled {INVOCATION_ARTIFACT}"
