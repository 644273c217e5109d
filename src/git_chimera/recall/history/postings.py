"""An inverted index over commits and documents, and its BM25F scores.

Each indexed item has a number, and each of its fields a slot: `number * SLOTS + field`. A term's
postings are the slots that hold it. `Weights` says what one occurrence in each slot is worth. An
item is taken out of the results by setting its weights to zero, so postings are never deleted.
SQLite's own full-text index cannot weigh each field by its length, which is most of the gain over
plain BM25, and it takes longer to fill.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

from git_chimera.recall.search.phrase import VARIANT_WEIGHT, Phrase
from git_chimera.util.terms import terms_of_word

SCHEMA = """
CREATE TABLE postings (term TEXT, first INTEGER, slots BLOB, PRIMARY KEY (term, first))
WITHOUT ROWID;
"""


class Field(IntEnum):
    SUBJECT = 0
    BODY = 1
    NAMES = 2  # the paths and functions that a commit changed
    CHANGED = 3  # the words of its added and removed lines
    TITLE = 4  # of a decision, or the whole of a changelog's entry
    TEXT = 5  # of a decision


SLOTS = len(Field)
#: For each field: the worth of a term in a very short one, and the length that halves it.
_WORTH = ((3.6, 3), (0.7, 20), (1.1, 12), (0.35, 90), (2.4, 8), (1.2, 250))
_SCALE = 10_000  # weights are stored as whole numbers
# A term with more postings than this adds to other terms' items, and brings none of its own.
_COMMON = 3000
_ENOUGH_ITEMS = 200


class Weights:
    """The worth of every slot. Items that are not searched at present have zeros."""

    def __init__(self, stored: bytes = b"") -> None:
        self.values = array("H", stored)

    def set(self, number: int, weights: bytes) -> None:
        """Set an item's weights, as `Writer.add` returned them. With none, it is left out."""
        start = number * SLOTS
        self.values.frombytes(bytes(2 * max(start + SLOTS - len(self.values), 0)))
        self.values[start : start + SLOTS] = array("H", weights or bytes(2 * SLOTS))

    def has(self, number: int) -> bool:
        return any(self.values[number * SLOTS : (number + 1) * SLOTS])

    def is_commit(self, number: int) -> bool:
        return self.values[number * SLOTS + Field.SUBJECT] > 0

    def is_document(self, number: int) -> bool:
        return self.values[number * SLOTS + Field.TITLE] > 0


class Writer:
    """Gathers postings in memory until `save`."""

    def __init__(self) -> None:
        self._by_term: defaultdict[str, list[int]] = defaultdict(list)
        # Diffs repeat their words so often that each is turned into terms only once, at the end.
        self._by_word: defaultdict[bytes, list[int]] = defaultdict(list)

    def add(
        self, number: int, terms: Mapping[Field, Collection[str]], changed: Collection[bytes] = ()
    ) -> bytes:
        """Index an item's distinct terms and changed words, and return its weights."""
        by_term, by_word = self._by_term, self._by_word
        weights = array("H", bytes(2 * SLOTS))
        for field, its in terms.items():
            slot = number * SLOTS + field
            for term in its:
                by_term[term].append(slot)
            weights[field] = _weight(field, len(its))
        if changed:
            slot = number * SLOTS + Field.CHANGED
            for word in changed:
                by_word[word].append(slot)
            weights[Field.CHANGED] = _weight(Field.CHANGED, len(changed))
        return weights.tobytes()

    def save(self, db: Connection) -> None:
        by_term = self._by_term
        for word, slots in self._by_word.items():
            for term in terms_of_word(word):
                by_term[term] += slots
        rows = ((term, by_term[term][0], array("I", by_term[term])) for term in sorted(by_term))
        db.executemany("INSERT INTO postings VALUES (?, ?, ?)", rows)
        by_term.clear()
        self._by_word.clear()


@lru_cache(maxsize=4096)
def _weight(field: Field, length: int) -> int:
    most, halved_at = _WORTH[field]
    return max(round(_SCALE * most / (1 + length / halved_at)), 1)


class Scores(NamedTuple):
    #: By item: its share, from 0 to 1, of the most that the query's terms could give.
    items: dict[int, float]
    #: How rare each of the query's terms is, as a share of their sum. Absent terms are left out.
    rarity: dict[str, float]


def score(db: Connection, weights: Weights, size: int, phrase: Phrase) -> Scores:
    """Score the items that hold any of the query's terms. `size` is the number of items."""
    values = weights.values

    def vocabulary(first: str, last: str, limit: int) -> list[str]:
        query = "SELECT DISTINCT term FROM postings WHERE term BETWEEN ? AND ? LIMIT ?"
        return [term for (term,) in db.execute(query, (first, last, limit))]

    def slots_of(terms: Iterable[str]) -> Sequence[int]:
        query = "SELECT slots FROM postings WHERE term = ?"
        return array("I", b"".join(row[0] for term in terms for row in db.execute(query, (term,))))

    variants = phrase.variants(vocabulary)
    held = []
    for term in phrase.terms:
        others = slots_of(variant for variant, of in variants.items() if of == term)
        counts = _counts(values, slots_of([term]), 1, {})
        spread = len(counts)
        _counts(values, others, VARIANT_WEIGHT, counts)
        if counts:
            held.append((spread or len(counts), term, counts))
    rarity = {term: math.log(1 + (size - n + 0.5) / (n + 0.5)) for n, term, _ in held}
    total = sum(rarity.values())
    items: dict[int, float] = {}
    for spread, term, counts in sorted(held, key=lambda one: one[:2]):
        share = rarity[term] = rarity[term] / total
        is_common = spread > _COMMON and len(items) >= _ENOUGH_ITEMS
        for number in items.keys() & counts.keys() if is_common else counts:
            count = counts[number]
            items[number] = items.get(number, 0) + share * count / (count + _SCALE)
    return Scores(items, rarity)


def _counts(
    values: Sequence[int], slots: Sequence[int], factor: float, counts: dict[int, float]
) -> dict[int, float]:
    """Add the worth of these slots to the counts of their items."""
    for slot in slots:
        if worth := values[slot]:
            number = slot // SLOTS
            counts[number] = counts.get(number, 0) + factor * worth
    return counts
