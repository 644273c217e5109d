"""Turns of conversations, which lie in the private store."""

import re
from collections.abc import Iterable, Sequence

from git_chimera.memory.records import TURNS, Turn
from git_chimera.recall.search.hits import Hit
from git_chimera.recall.search.sources.base import Indexed, Source
from git_chimera.store.cache import lookup
from git_chimera.store.cache.database import Row
from git_chimera.store.cache.ingest import sql_text
from git_chimera.store.log import Store
from git_chimera.store.schema import from_fields
from git_chimera.util.terms import terms

# A transcript's way to say who speaks: `Ada: I ran it again`.
SPEAKER = r"\[?([A-Z][\w.'-]{0,24}(?: [A-Z][\w.'-]{0,24})?)\]?: "


class Turns(Source):
    types = (Turn.TYPE,)

    def index(self, row: Row) -> Indexed:
        turn = from_fields(Turn, row.fields)
        prefix = re.match(SPEAKER, turn.text)
        speaker = " ".join(terms(turn.speaker or (prefix[1] if prefix else "")))
        found = terms(" ".join([turn.speaker, turn.text, *turn.files]))
        at, thread = turn.at or turn.imported_at, sql_text(turn.session_id)
        return Indexed("turn", at, turn.text, found, thread, turn.number, speaker)

    def hits(self, store: Store, branch: str | None, ids: Sequence[str]) -> Iterable[Hit]:
        from git_chimera.memory.turns.export import TurnEntry

        private = store.private
        stored = private.cache.query(
            lambda db: [lookup.get(private, db, Turn, oid) for oid in ids], logs=[TURNS]
        )
        for one in stored:
            turn, details = one.record, TurnEntry(one.id, one.record).to_json()
            yield Hit(id=one.id, kind="turn", text=turn.text, at=turn.at, details=details)
