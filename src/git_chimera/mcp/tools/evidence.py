"""Tools over the ledger: what holds, running the policy's checks, failures, fixes, receipts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from git_chimera.mcp.results import pick
from git_chimera.mcp.tool import Effect, tool
from git_chimera.mcp.tools.arguments import Limit, about
from git_chimera.mcp.tools.wording import indented, lines
from git_chimera.mcp.workspace import Call
from git_chimera.store.record import Json
from git_chimera.util.text import command_line, join_first, one_line, short_id

if TYPE_CHECKING:
    from git_chimera.ledger.claims import ClaimEntry
    from git_chimera.recall.fixes.api import Fix

_OUTPUT_CHARACTERS = 1500
_CHECK_KEYS = "name state accepted claim_id"


@tool(Effect.READS, "ok checks", core="")
def chimera_status(call: Call) -> Json:
    """Which checks hold on the working tree's exact bytes now, and which fail, are stale or never
    ran. Runs nothing."""
    status = call.repository.status()
    said = (
        f"{c.state.value} {one_line(c.check.name or '')}: {c.explanation}" for c in status.checks
    )
    return {
        "message": lines(said, "No check has run. In a shell: git chimera wrap -- COMMAND"),
        "ok": bool(status.checks) and all(check.accepted for check in status.checks),
        **pick(status.to_json(), "tree dirty policy"),
        "checks": [pick(c.to_json(), f"{_CHECK_KEYS} argv changed") for c in status.checks],
    }


@tool(Effect.RUNS, "ok checks", core="names force using", lane="checks")
def chimera_check(
    call: Call,
    names: Annotated[list[str] | None, about("By default, the required ones")] = None,
    force: Annotated[bool, about("Also run those that hold")] = False,
    using: Annotated[list[str] | None, about("Ids of the advice that you followed")] = None,
) -> Json:
    """Run and record the checks of .chimera/policy.toml that do not hold yet. A failure comes
    with its output and any known fix. It cannot run other commands."""
    from git_chimera.mcp.checker import run_checks

    request = {"names": names or [], "force": force, "using": using or []}
    folder = call.repository.store.repo.top
    result = run_checks(
        folder, request, reporter=call, notify=call.notify, cancelled=call.cancelled
    )
    checks, said = result["checks"], []
    for check in checks:
        said.append(f"{check['state']} {one_line(check['name'])}: {check['reason']}")
        if check["state"] == "FAILING" and check["claim_id"]:
            said.append(_failure(call, call.repository.claims.get(check["claim_id"]))[0])
    return {
        "message": lines(said),
        "ok": result["status"] == "PASS",
        "checks": [pick(check, f"{_CHECK_KEYS} ran") for check in checks],
    }


@tool(Effect.READS, "count failures", core="claim_id limit")
def chimera_failures(
    call: Call,
    claim_id: Annotated[str | None, about("Only this run")] = None,
    limit: Limit = 5,
) -> Json:
    """Failed runs, newest first, with the end of their output and how such a failure was fixed
    before."""
    claims = call.repository.claims
    found = [claims.get(claim_id)] if claim_id else claims.find(limit=limit, outcome="CONTRADICTED")
    told = [_failure(call, entry) for entry in found]
    return {
        "message": lines((text for text, _ in told), "No run has failed."),
        "count": len(found),
        "failures": [described for _, described in told],
    }


@tool(Effect.READS, "fixes flaky")
def chimera_fixes(
    call: Call,
    claim_id: Annotated[str | None, about("Only for failures like this one")] = None,
    limit: Limit = 10,
) -> Json:
    """Failures that a later pass settled, with the files that changed between the two."""
    found = call.repository.fixes.find(claim_id, limit=limit)
    said = (f"{command_line(fix.failed.claim.argv, 80)}: {_fix(fix)}" for fix in found.all)
    return {"message": lines(said, "No fix is known."), **found.to_json()}


@tool(Effect.READS, "session_id outcome")
def chimera_receipt(
    call: Call, session_id: Annotated[str | None, about("By default, the last that ended")] = None
) -> Json:
    """The receipt of a session: who worked, what changed, and what was checked."""
    receipt = call.repository.receipt(session_id)
    task = one_line(receipt.session.start.task_label or "", 200)
    said = f"Session {short_id(receipt.session.id)} ({task}): {receipt.outcome}"
    return {"message": said, **receipt.to_json()}


def _failure(call: Call, entry: "ClaimEntry") -> tuple[str, Json]:
    claim = entry.claim
    fixes: Sequence[Fix] = call.repository.fixes.find(entry.id, limit=2).all
    heading = f"[{short_id(entry.id)}] {command_line(claim.argv, 200)}: {claim.outcome}"
    excerpts = filter(None, (claim.stdout_excerpt, claim.stderr_excerpt))
    output = (text[-_OUTPUT_CHARACTERS:] for text in excerpts)
    said = [indented(lines([f"{heading}, exit {claim.exit_code}", *output])), *map(_fix, fixes)]
    described = {"id": entry.id, "argv": list(claim.argv), "exit_code": claim.exit_code}
    known = [pick(fix.to_json(), "kind failed passed files commit match") for fix in fixes]
    return lines(said), {**described, "at": claim.at, "fixes": known}


def _fix(fix: "Fix") -> str:
    when = (fix.passed.claim.at or "an unknown day")[:10]
    subject = "This failure" if fix.is_exact else "A similar failure"
    if fix.is_flaky:
        return f"{subject} passed on the same bytes on {when}: it is flaky."
    notes = (
        f" Memory [{short_id(m.id)}]: {one_line(m.record.headline, 200)}" for m in fix.memories
    )
    files = join_first(fix.files) if fix.files else "files that this clone cannot name"
    commit = f", in commit {short_id(fix.commit)}" if fix.commit else ""
    return f"{subject} was fixed on {when} by changing {files}{commit}.{''.join(notes)}"
