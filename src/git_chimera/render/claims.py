"""Claims and check results as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from git_chimera.ledger.records import UNKNOWN_AGENT
from git_chimera.render.columns import fields, table
from git_chimera.render.run_summary import caveat
from git_chimera.render.wording import listed, signed_by, when
from git_chimera.util.text import age, command_line, duration, join_first, one_line, short_id

if TYPE_CHECKING:
    from git_chimera.ledger.claims import ClaimEntry
    from git_chimera.ledger.records import Claim
    from git_chimera.ledger.status import CheckResult


NO_CLAIMS = "No claims yet. `git chimera wrap -- COMMAND` records one."


def claim_table(entries: Sequence["ClaimEntry"]) -> list[str]:
    def row(entry: "ClaimEntry") -> Sequence[object]:
        claim = entry.claim
        remarks = listed(claim.reason, caveat(claim), signed_by(entry.signer), between="; ")
        return (
            short_id(entry.id),
            claim.outcome,
            age(claim.at),
            short_id(claim.git.tree or "-") + ("*" if claim.git.dirty else ""),
            None if claim.agent_id == UNKNOWN_AGENT else one_line(claim.agent_id or "", 20),
            command_line(claim.argv, 60),
            one_line(remarks, 100),
        )

    return table(map(row, entries))


def claim_details(entry: "ClaimEntry") -> list[str]:
    claim, git = entry.claim, entry.claim.git
    base = (short_id(git.head) if git.head else "no commit") + (
        f" ({git.branch})" if git.branch else ""
    )
    labels = ("verification_scope", "scope_intent", "repair_loop_id", "repair_phase")
    ending = claim.reason or f"exit {claim.exit_code}"
    facts = {
        "Claim": entry.id,
        "Outcome": listed(claim.outcome, ending, duration(claim.duration_ms)),
        "Caveat": caveat(claim),
        "Command": in_folder(command_line(claim.argv, 2000), claim.cwd),
        "When": when(claim.at),
        "Tree": git.tree,
        "Based on": base
        + (f", with changes to {join_first(list(git.changes))}" if git.changes else ""),
        "Rewritten": join_first(git.rewritten),
        "Agent": listed(claim.agent_id, claim.model_version, claim.harness_id),
        "Session": claim.session_id and short_id(claim.session_id),
        "Author": entry.author,
        "Signer": entry.signer or "unsigned",
        "Labels": listed(entry.failure_origin, *(getattr(claim, name) for name in labels)),
    }
    return [*fields(facts), *excerpts(claim)]


def in_folder(command: str, cwd: str) -> str:
    return command if cwd == "." else f"{command} (in {cwd})"


def excerpts(claim: "Claim", last: int | None = None) -> list[str]:
    """Stored output behind a bar, so that no line of it can pass for ours."""
    lines = []
    first = "output" if claim.merged_output else "stdout"
    for name, text in ((first, claim.stdout_excerpt), ("stderr", claim.stderr_excerpt)):
        if text and text.strip():
            shown = text.rstrip().split("\n")[-last if last else 0 :]
            lines += [f"  {name}:", *(f"  | {line}" for line in shown)]
    return lines


def check_table(results: Sequence["CheckResult"]) -> list[str]:
    def row(result: "CheckResult") -> Sequence[object]:
        found, check = result.verdict.evidence, result.check
        why = result.explanation
        if found:
            at = found.claim.at if found.claim else None
            why += f" [{listed(short_id(found.id), age(at), signed_by(found.signer))}]"
        return result.state, in_folder(check.name, check.cwd), why

    return table(map(row, results))
