"""How near documents are to a query in meaning. Their vectors are made on demand, and cached."""

import json
from collections.abc import Sequence
from sqlite3 import Connection

import numpy as np

from git_chimera.models.embedder import Embedder
from git_chimera.recall.search.candidates import Filter
from git_chimera.recall.search.documents import DOCUMENTS
from git_chimera.store.log import Store

#: Older documents are found by their words, and then ranked by meaning too.
WINDOW = 5000
_SAVE_EVERY = 500
_KEYS = "key IN (SELECT value FROM json_each(:keys))"
# Through `search`, so that none is kept for a turn that was pruned meanwhile.
_SAVE = (
    "INSERT OR REPLACE INTO search_vectors SELECT key, :model, :vector FROM search WHERE key = :key"
)


class Meaning:
    def __init__(self, embedder: Embedder, query: str) -> None:
        self._embedder = embedder
        self._query = embedder.embed([query])[0]

    def of_texts(self, texts: Sequence[str]) -> list[float]:
        return [float(vector @ self._query) for vector in self._embedder.embed(texts)]

    def of_newest(self, store: Store, wanted: Filter) -> dict[int, float]:
        return self.of_keys(
            store, store.cache.query(lambda db: wanted.newest(db, WINDOW), DOCUMENTS)
        )

    def of_keys(self, store: Store, keys: Sequence[int]) -> dict[int, float]:
        asked = {"keys": json.dumps(keys), "model": self._embedder.fingerprint}

        def read(db: Connection) -> tuple[dict[int, bytes], list[tuple[int, str]]]:
            query = f"SELECT key, vector FROM search_vectors WHERE model = :model AND {_KEYS}"
            known = dict(db.execute(query, asked))
            known = {k: v for k, v in known.items() if len(v) == 2 * self._embedder.dimensions}
            missing = {"keys": json.dumps([key for key in keys if key not in known])}
            query = f"SELECT key, substr(text, 1, 4096) FROM search WHERE {_KEYS}"
            return known, db.execute(query, missing).fetchall()

        if not keys:
            return {}
        vectors, missing = store.cache.query(read, DOCUMENTS)
        vectors |= self._embed(store, missing)
        matrix = np.frombuffer(b"".join(vectors.values()), dtype=np.float16)
        cosines = matrix.reshape(-1, len(self._query)).astype(np.float64) @ self._query
        return dict(zip(vectors, np.nan_to_num(cosines).round(6).tolist(), strict=True))

    def _embed(self, store: Store, documents: Sequence[tuple[int, str]]) -> dict[int, bytes]:
        """Outside the cache's lock, and saved as it goes, since it may take a minute."""
        made: dict[int, bytes] = {}
        unsaved: list[dict[str, object]] = []
        for done, (key, text) in enumerate(documents, 1):
            made[key] = self._embedder.embed([text])[0].astype(np.float16).tobytes()
            unsaved.append({"key": key, "model": self._embedder.fingerprint, "vector": made[key]})
            store.reporter.progress("Embedding", done, len(documents))
            if len(unsaved) == _SAVE_EVERY or done == len(documents):
                store.cache.query(lambda db: db.executemany(_SAVE, unsaved).rowcount, DOCUMENTS)
                unsaved.clear()
        return made
