"""The cache's tables for the ledger."""

import hashlib
from functools import lru_cache
from sqlite3 import Connection

from git_chimera.ledger import spelling
from git_chimera.ledger.policy.parser import Check, argv_digest
from git_chimera.ledger.records import Claim, Label, SessionEnd
from git_chimera.store.cache.database import Row, View
from git_chimera.store.cache.ingest import sql_text
from git_chimera.store.layout import LEDGER
from git_chimera.store.record import canonical_json
from git_chimera.store.schema import from_fields


def command_key(argv_sha256: str, cwd: str) -> str:
    return hashlib.sha256(canonical_json([argv_sha256, cwd])).hexdigest()[:24]


def command_of(claim: Claim) -> str:
    """The same for all runs of one command in one folder."""
    return _command_of(claim.argv, claim.argv_sha256, claim.cwd)


@lru_cache(maxsize=64)
def _command_of(argv: tuple[str, ...], argv_sha256: str | None, cwd: str) -> str:
    return command_key(argv_sha256 or argv_digest(argv), cwd)


def check_of(claim: Claim) -> str:
    """The same for all runs of one check in one folder, however they spell its command."""
    return _check_key(claim.argv, claim.argv_sha256, claim.cwd)


def check_keys(check: Check) -> tuple[str, str]:
    """The values that `check_of` gives for the runs of `check`: as spelled, and as redacted."""
    return _check_key(check.argv, check.digest, check.cwd), command_key(
        check.argv_sha256, check.cwd
    )


@lru_cache(maxsize=64)
def _check_key(argv: tuple[str, ...], argv_sha256: str | None, cwd: str) -> str:
    return command_key(argv_sha256 or argv_digest(spelling.spelling_of(argv).words), cwd)


def is_red(claim: Claim) -> bool:
    """Whether the command failed, or a test did although the command exited with 0."""
    has_failed_tests = bool(claim.tests and claim.tests.failed)
    return claim.outcome == "CONTRADICTED" or (claim.outcome == "VALIDATED" and has_failed_tests)


def _add(db: Connection, row: Row) -> None:
    if row.type == Claim.TYPE:
        claim = from_fields(Claim, row.fields)
        texts = (claim.at, claim.outcome, claim.capture, claim.session_id, claim.git.tree)
        filtered = claim.filter.tree if claim.filter else None
        command = command_of(claim)
        values = (row.seq, row.id, command, *map(sql_text, (*texts, filtered)))
        insert = "INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        db.execute(insert, (*values, check_of(claim), is_red(claim)))
        if claim.capture == "wrap":
            db.execute(
                "INSERT INTO claims_commands VALUES (?, ?, ?) ON CONFLICT (command) DO UPDATE"
                " SET at = excluded.at, seq = excluded.seq WHERE excluded.at >= at",
                (command, claim.at or "", row.seq),
            )
    elif row.type == Label.TYPE:
        claim_id = sql_text(from_fields(Label, row.fields).claim_id)
        db.execute("INSERT INTO claims_labels VALUES (?, ?)", (claim_id, row.seq))
    elif row.type == SessionEnd.TYPE:
        session_id = sql_text(from_fields(SessionEnd, row.fields).session_id)
        db.execute("INSERT INTO claims_session_ends VALUES (?, ?)", (session_id, row.seq))


CLAIMS = View(
    name="claims",
    version=2 + spelling.VERSION,
    logs=(LEDGER,),
    schema=(
        "CREATE TABLE claims (seq INTEGER PRIMARY KEY, id TEXT, command TEXT, at TEXT,"
        " outcome TEXT, capture TEXT, session TEXT, tree TEXT, filtered TEXT,"
        " spelling TEXT, is_red INTEGER)",
        "CREATE INDEX claims_by_time ON claims (at)",
        "CREATE INDEX claims_by_outcome ON claims (outcome, at)",
        "CREATE INDEX claims_by_command ON claims (command, at)",
        "CREATE INDEX claims_by_tree ON claims (tree, command)",
        "CREATE INDEX claims_by_spelling ON claims (spelling, at)",
        "CREATE INDEX claims_by_spelling_on_tree ON claims (tree, spelling)",
        "CREATE INDEX claims_by_filtered ON claims (filtered, spelling) WHERE filtered IS NOT NULL",
        "CREATE INDEX claims_red ON claims (tree, spelling) WHERE is_red",
        "CREATE INDEX claims_by_session ON claims (session) WHERE session IS NOT NULL",
        "CREATE TABLE claims_commands (command TEXT PRIMARY KEY, at TEXT, seq INTEGER)",
        "CREATE INDEX claims_commands_by_time ON claims_commands (at)",
        "CREATE TABLE claims_labels (claim TEXT, seq INTEGER, PRIMARY KEY (claim, seq))",
        "CREATE INDEX claims_labels_by_seq ON claims_labels (seq)",
        "CREATE TABLE claims_tallies (asked TEXT PRIMARY KEY, basis TEXT, summary TEXT)",
        "CREATE TABLE claims_session_ends (session TEXT, seq INTEGER, PRIMARY KEY (session, seq))",
    ),
    add=_add,
)
