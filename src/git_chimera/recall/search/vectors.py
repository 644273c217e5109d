"""How near documents are to a query in meaning. Their vectors are made on demand, and cached.

A text has one vector as a whole, which finds candidates, and one for each of its tokens, which
ranks them: every token of the query takes its best match in the document. Of a token's vector only
the signs are kept, which take 48 bytes and rank as well as the numbers do.
"""

import json
import re
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from git_chimera.models.embedder import Embedder
from git_chimera.recall.search.candidates import Filter, Nearness, Pool, rarity
from git_chimera.recall.search.documents import DOCUMENTS
from git_chimera.recall.search.ranking import asks
from git_chimera.recall.search.sources.base import Document
from git_chimera.store.log import Store
from git_chimera.util.terms import terms

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Numbers = NDArray[np.float32]

#: Older documents are found by their words, and then ranked by meaning too.
WINDOW = 5000

# What a match in a turn nearby is worth, by its distance.
_NEIGHBOURS = {-2: 0.8, -1: 0.8, 1: 0.75, 2: 0.7}
_OF_THE_QUESTION = 1.0  # instead, if the turn before it asked something
_OWN = 0.1  # the extra weight of a match in the turn itself
_ANY_WORD = 0.1  # what a word of the query weighs besides its rarity, which is from 0 to 1
_RAREST = 0.85
_COSINE_OF_SIGNS = 0.8  # between a vector and its own signs
_SAVE_EVERY = 500
_KEYS = "key IN (SELECT value FROM json_each(:keys))"
# Through `search`, so that none is kept for a turn that was pruned meanwhile.
_SAVE = (
    "REPLACE INTO search_vectors SELECT key, :model, :vector FROM search WHERE key = :key",
    "REPLACE INTO search_token_vectors SELECT key, :signs FROM search WHERE key = :key",
)


class _Packed(NamedTuple):
    vector: bytes
    signs: bytes


class Meaning:
    def __init__(self, embedder: Embedder, query: str) -> None:
        self._embedder = embedder
        self._query, tokens = embedder.read(query)
        scale = np.linalg.norm(tokens, axis=1, keepdims=True) * np.sqrt(embedder.dimensions)
        self._tokens = (tokens / np.maximum(scale * _COSINE_OF_SIGNS, 1e-9)).astype(np.float32)
        self._words = re.findall(r"\w+|[^\w\s]", query[:4096])[: len(tokens)]

    def of_newest(self, store: Store, wanted: Filter) -> dict[int, float]:
        """Return the cosine of each of the newest documents, by key."""
        keys = store.cache.query(lambda db: wanted.newest(db, WINDOW), DOCUMENTS)
        return self._cosines(self._stored(store, keys, with_signs=False))

    def judge(self, pool: Pool, store: Store | None) -> None:
        """Fill in the pool's `nearness`. Without a store, its vectors are not cached."""
        everything = {d.key: d for d in (*pool.documents, *pool.surroundings)}
        if store is None:
            packed = {key: self._pack(document.text) for key, document in everything.items()}
        else:
            packed = self._stored(store, list(everything), with_signs=True)
        cosines = self._cosines(packed)
        matches = {key: self._best_matches(one.signs) for key, one in packed.items()}
        turns = {(d.thread, d.place): d for d in everything.values() if d.key in matches}
        weights = self._weights(pool)
        for document in (d for d in pool.documents if d.key in matches):
            best = _with_neighbours(document, turns, matches)
            by_word = round(float(np.nan_to_num(weights @ best)), 6)
            pool.nearness[document.key] = Nearness(cosines[document.key], by_word)

    def _weights(self, pool: Pool) -> "Numbers":
        """Return a weight for each token of the query, by how rare its word is. They add up to 1.

        A speaker's name weighs nothing, since it says whose turn is meant and not what about.
        """
        speakers = {name for document in pool.documents for name in document.speaker.split()}
        weights: list[float] = []
        for word in self._words:
            its, pieces = terms(word), self._embedder.count_tokens(word)
            rarities = (rarity(pool.spread.get(term, 0), pool.size) for term in its)
            weight = min(max(rarities, default=0) / rarity(0, pool.size), _RAREST) + _ANY_WORD
            counts = re.match(r"\w", word) and speakers.isdisjoint(its)
            weights += [weight / max(pieces, 1) if counts else 0] * pieces
        fitted = np.array([*weights, *[0] * len(self._tokens)][: len(self._tokens)], np.float32)
        return fitted / max(float(fitted.sum()), 1e-9)

    def _best_matches(self, signs: bytes) -> "Numbers":
        """Return, for each token of the query, its cosine to the nearest token of a document."""
        bits = np.unpackbits(np.frombuffer(signs, np.uint8)).astype(np.float32)
        width = -(-self._embedder.dimensions // 8) * 8
        tokens = bits[: len(bits) // width * width].reshape(-1, width)[:, : len(self._query)]
        best: Numbers = (self._tokens @ (2 * tokens - 1).T).max(axis=1, initial=0)
        return best

    def _cosines(self, packed: Mapping[int, _Packed]) -> dict[int, float]:
        matrix = np.frombuffer(b"".join(one.vector for one in packed.values()), dtype=np.float16)
        cosines = matrix.reshape(-1, len(self._query)).astype(np.float64) @ self._query
        return dict(zip(packed, np.nan_to_num(cosines).round(6).tolist(), strict=True))

    def _stored(self, store: Store, keys: Sequence[int], *, with_signs: bool) -> dict[int, _Packed]:
        """Return the vectors of these documents, after making those that the cache lacks."""
        asked = {"keys": json.dumps(keys), "model": self._embedder.fingerprint}
        signs = "signs FROM search_token_vectors NATURAL JOIN" if with_signs else "x'' FROM"

        def read(db: Connection) -> tuple[dict[int, _Packed], list[tuple[int, str]]]:
            query = f"SELECT key, vector, {signs} search_vectors WHERE model = :model AND {_KEYS}"
            rows, size = db.execute(query, asked), 2 * self._embedder.dimensions
            known = {key: _Packed(*rest) for key, *rest in rows if len(rest[0]) == size}
            missing = {"keys": json.dumps([key for key in keys if key not in known])}
            query = f"SELECT key, substr(text, 1, 4096) FROM search WHERE {_KEYS}"
            return known, db.execute(query, missing).fetchall()

        if not keys:
            return {}
        known, missing = store.cache.query(read, DOCUMENTS)
        return known | self._embed(store, missing)

    def _embed(self, store: Store, documents: Sequence[tuple[int, str]]) -> dict[int, _Packed]:
        """Embed outside the cache's lock, and save on the way, since it may take a minute."""
        made: dict[int, _Packed] = {}
        unsaved: list[dict[str, object]] = []
        for done, (key, text) in enumerate(documents, 1):
            made[key] = self._pack(text)
            unsaved.append({"key": key, "model": self._embedder.fingerprint, **made[key]._asdict()})
            store.reporter.progress("Embedding", done, len(documents))
            if len(unsaved) == _SAVE_EVERY or done == len(documents):
                store.cache.query(lambda db: [db.executemany(q, unsaved) for q in _SAVE], DOCUMENTS)
                unsaved.clear()
        return made

    def _pack(self, text: str) -> _Packed:
        vector, tokens = self._embedder.read(text)
        return _Packed(vector.astype(np.float16).tobytes(), np.packbits(tokens > 0, 1).tobytes())


def _with_neighbours(
    document: Document,
    turns: Mapping[tuple[str | None, int], Document],
    matches: Mapping[int, "Numbers"],
) -> "Numbers":
    """Return a document's best matches. A turn may take each from the turns around it instead."""
    own = best = matches[document.key]
    for step, share in _NEIGHBOURS.items() if document.thread else ():
        if near := turns.get((document.thread, document.place + step)):
            share = _OF_THE_QUESTION if step == -1 and asks(near) else share
            best = np.maximum(best, share * matches[near.key])
    return ((best + _OWN * own) / (1 + _OWN)).astype(np.float32)
