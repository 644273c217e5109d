"""What a push would send, checked before it leaves: is it whole, and free of secrets?"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from git_chimera.git.reader import ObjectError, ObjectReader
from git_chimera.ledger.policy.team import Team
from git_chimera.redact.engine import Redactor
from git_chimera.store.layout import MAX_SOURCE_BYTES, log_kind, read_commit, read_contents
from git_chimera.store.log import Store
from git_chimera.store.record import Json
from git_chimera.util.text import command_line, one_line
from git_chimera.verify.audit import Audit
from git_chimera.verify.findings import Finding, Kind
from git_chimera.verify.spec import Entry

# A variable's value can be a common word, which a path or a field of ours may well hold.
_STRUCTURAL = (
    "git",
    "filter",
    "cwd",
    "type",
    "outcome",
    "capture",
    "platform",
    "envelope",
    "origin",
)
_WITH_IDS = frozenset({"at", "nonce", "seen", "session_id", "git", "evidence", "citations"})
_ID_OR_TIME = re.compile(r"(?:[0-7]{6} )?[0-9a-f]{16,64}|[0-9-]{10}T[0-9:.]{8,18}Z")
_SHORT_TEXT = 200
# These are judged on the whole log by `verify`; a part of it cannot show them.
_NOT_BLOCKING = (Kind.HEAD_AMBIGUOUS, Kind.REFERENCE_DANGLING)


@dataclass(frozen=True, slots=True)
class Leaving:
    id: str
    type: str
    summary: str
    secrets: Sequence[str]  # the kinds found

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "type": self.type,
            "summary": self.summary,
            "secrets": list(self.secrets),
        }


def inspect(
    store: Store, team: Team, log: str, tip: str, there: Collection[str]
) -> tuple[list[Leaving], list[Finding]]:
    """The records that `tip` reaches and the tips `there` do not, and what is broken in them."""
    new = store.repo.commits_beyond([tip], there)
    leaving: dict[str, Leaving] = {}
    by_rules = Redactor({})
    attached: dict[str, list[str]] = {}
    scanner = _Scanner(store.redactor, by_rules)

    with ObjectReader(store.repo) as reader:

        def observe(entry: Entry) -> None:
            kinds = set(scanner.kinds(entry.fields))
            if entry.sources and entry.commit not in attached:
                attached[entry.commit] = list(_source_kinds(reader, entry.commit, by_rules))
                kinds.update(attached[entry.commit])
            summary = "" if kinds else _summary(entry.fields)
            leaving[entry.id] = Leaving(
                entry.id, one_line(str(entry.fields.get("type")), 30), summary, sorted(kinds)
            )

        audit = Audit(reader, store.reporter, team, observe=observe)
        audit.read(log, [tip], is_old=lambda oid: oid not in new)
        findings = audit.conclude(only=log_kind(log))
    return list(leaving.values()), [
        f for f in findings if not f.is_warning and f.kind not in _NOT_BLOCKING
    ]


class _Scanner:
    """Finds the kinds of secret in records. Most of their short texts recur, and are seen once."""

    def __init__(self, full: Redactor, by_rules: Redactor) -> None:
        self._full, self._by_rules = full, by_rules
        self._in_short_text = lru_cache(maxsize=4096)(self._in_text)
        self._is_in_argv = lru_cache(maxsize=64)(lambda words: by_rules.argv(words) != words)

    def kinds(self, fields: Json) -> Iterator[str]:
        for name, value in fields.items():
            for key, text in _texts(value, ""):
                if name in _WITH_IDS and _ID_OR_TIME.fullmatch(text):
                    continue
                scan = self._in_short_text if len(text) < _SHORT_TEXT else self._in_text
                yield from scan(key, text, name in _STRUCTURAL)
        argv = fields.get("argv")
        if isinstance(argv, list) and self._is_in_argv(tuple(map(str, argv))):
            yield "argument"

    def _in_text(self, key: str, text: str, is_structural: bool) -> Sequence[str]:
        if is_structural:
            return self._by_rules.kinds(text)
        kinds = self._full.kinds(text)
        return ["secret"] if key and not kinds and self._full.field(key, text) != text else kinds


def _texts(value: object, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield "", name
            yield from _texts(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, "")


def _source_kinds(reader: ObjectReader, commit: str, redactor: Redactor) -> Iterator[str]:
    for blob in read_contents(reader, read_commit(reader, commit).tree).sources.values():
        try:
            yield from redactor.kinds(
                reader.read(blob, "blob", MAX_SOURCE_BYTES).decode(errors="replace")
            )
        except ObjectError:
            continue  # the audit reports it


def _summary(fields: Json) -> str:
    if isinstance(fields.get("argv"), list):
        return one_line(
            f"{fields.get('outcome')} {command_line(list(map(str, fields['argv'])))}", 80
        )
    names = ("title", "task_label", "topic", "key", "content", "status", "reason")
    return one_line(next((str(fields[name]) for name in names if name in fields), ""), 80)
