"""A review in SARIF 2.1.0, which code scanning and editors read."""

import re
from urllib.parse import quote

from git_chimera import __version__
from git_chimera.review.findings import DESCRIPTIONS, Finding, Kind
from git_chimera.review.result import Review
from git_chimera.store.record import Json
from git_chimera.util.text import one_line

_LEVELS = {"note": "note", "look": "warning", "block": "error"}
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def review_sarif(review: Review) -> Json:
    rules = [{"id": kind.value, "shortDescription": {"text": DESCRIPTIONS[kind]}} for kind in Kind]
    missing = [
        {
            "level": "note",
            "message": _message(f"Not checked: {one.what}: {one.why}. {one.how or ''}"),
        }
        for one in review.not_checked
    ]
    run = {
        "tool": {"driver": {"name": "git-chimera", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": missing}],
        "results": [_result(review, finding) for finding in review.findings],
        "properties": {"verdict": review.verdict, "base": review.base, "tree": review.tree},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(review: Review, finding: Finding) -> Json:
    result: Json = {
        "ruleId": finding.kind.value,
        "ruleIndex": list(Kind).index(finding.kind),
        "level": _LEVELS[finding.level],
        "message": _message(finding.text, *finding.evidence),
        "partialFingerprints": {"gitChimeraFinding/v1": finding.id},
    }
    # GitHub refuses a result without a location, so one about no file points at the first changed.
    path = finding.path or next(iter(review.paths), ".")
    first = finding.line or 1
    location = {
        "artifactLocation": {
            "uri": quote(path, errors="surrogateescape"),
            "uriBaseId": "%SRCROOT%",
        },
        "region": {"startLine": first, "endLine": max(finding.end_line or first, first)},
    }
    result["locations"] = [{"physicalLocation": location}]
    if said := review.acknowledgements.get(finding.id):
        result["suppressions"] = [
            {
                "kind": "external",
                "status": "rejected" if one.refusal else "accepted",
                "justification": one_line(f"{one.signer or one.email} at {one.at}: {one.reason}"),
            }
            for one in said
            if not (one.refusal and review.is_cleared(finding))
        ]
    return result


def _message(*lines: str) -> Json:
    """In SARIF's plain text, brackets make a link and braces a placeholder, unless escaped."""
    text = "\n".join(one_line(line, 1000) for line in lines).strip()
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}
