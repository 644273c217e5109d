"""The second stage of a search: a score for each candidate. Pure.

The score is BM25, as a share of the most that the query's terms could give, plus the cosine to
the query where a model is used. docs/performance.md says how the weights were chosen.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from git_chimera.recall.search.candidates import Pool, rarity
from git_chimera.recall.search.hits import Hit
from git_chimera.recall.search.phrase import VARIANT_WEIGHT
from git_chimera.recall.search.sources.base import Document
from git_chimera.util.terms import terms

_SATURATION = 0.9
_LENGTH_EFFECT = 0.5
# What a turn takes of the terms of the turns around it, by their distance.
_NEIGHBOURS = {-2: 0.35, -1: 0.25, 1: 0.2, 2: 0.15}
_OF_THE_QUESTION = 0.8  # instead, if the turn before it ended by asking something
_NAMED_SPEAKER = 1.6
_TELLS_WHEN = 1.35
_MEANING = 0.5
_MEANING_OF_THE_QUESTION = 0.15
# Below this cosine, a document without any of the query's terms is no result.
_LEAST_SIMILARITY = 0.3
_HISTORY = 0.4
_FURTHER_HISTORY = 0.35
_LEAST_KNOWN = 0.2

_ASKS_WHEN = r"(?i)\W*(when|how long|(in )?(what|which) (year|month|day|date))\b"
_TIME = (
    r"(?i)\b(yesterday|today|tonight|tomorrow|ago|recently|(19|20)\d\d"
    r"|(last|next|this|past) (\w+ )?(week|weekend|month|year|night|morning|sprint"
    r"|summer|winter|spring|fall|autumn)|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b"
)


def rarities(pools: Sequence[Pool], wanted: Sequence[str]) -> dict[str, float]:
    """Over all pools together, so that their scores can be compared."""
    size = sum(pool.size for pool in pools)
    spread = {term: sum(pool.spread.get(term, 0) for pool in pools) for term in wanted}
    return {term: rarity(number, size) for term, number in spread.items() if number}


def scored(
    pool: Pool, query: str, weights: Mapping[str, float]
) -> Iterator[tuple[float, Document]]:
    everything = [*pool.documents, *pool.surroundings]
    counts = {document.key: _counts(pool, document, weights) for document in everything}
    turns = {(d.thread, d.place): d for d in everything if d.thread}
    asks_when, named = re.match(_ASKS_WHEN, query), set(terms(query))
    most = sum(weights.values()) or 1
    for document in pool.documents:
        held = dict(counts[document.key])
        similarity = pool.similarity.get(document.key, 0)
        meaning = _MEANING * max(similarity, 0)
        for step, share in _NEIGHBOURS.items() if document.thread else ():
            if near := turns.get((document.thread or "", document.place + step)):
                if step == -1 and "?" in near.text.rpartition("\n")[2]:
                    share = _OF_THE_QUESTION
                    meaning += _MEANING_OF_THE_QUESTION * max(pool.similarity.get(near.key, 0), 0)
                for term, number in counts[near.key].items():
                    held[term] = held.get(term, 0) + share * number
        words = sum(weights[t] * n / (n + _SATURATION) for t, n in sorted(held.items())) / most
        if not named and query.strip().lower() in document.text.lower():
            words = 1.0
        if words or similarity >= _LEAST_SIMILARITY:
            score = words + meaning
            if named.intersection(document.speaker.split()):
                score *= _NAMED_SPEAKER
            if asks_when and document.kind == "turn" and re.search(_TIME, document.text):
                score *= _TELLS_WHEN
            yield score, document


def with_history(recorded: Sequence[Hit], history: Sequence[Hit], unknown: float) -> list[Hit]:
    """Merge the hits from records with those from git's history, so that neither drowns the other.

    A record's score is a share of the query's terms that any record has. `unknown` is the share
    of the query that only the history has, which records are marked down for. History counts for
    less than a record, and each further hit from it for less again.
    """
    if not history:
        return list(recorded)
    merged = [replace(hit, score=hit.score * max(1 - unknown, _LEAST_KNOWN)) for hit in recorded]
    for place, hit in enumerate(sorted(history, key=lambda hit: -hit.score)):
        merged.append(replace(hit, score=hit.score * _HISTORY / (1 + _FURTHER_HISTORY * place)))
    return sorted(merged, key=lambda hit: -hit.score)


def _counts(pool: Pool, document: Document, weights: Mapping[str, float]) -> dict[str, float]:
    """How often it holds each of the query's terms, for a document of its length."""
    its = document.terms.split()
    counts: dict[str, float] = {term: its.count(term) for term in weights.keys() & its}
    for variant in sorted(pool.variants.keys() & its):
        term = pool.variants[variant]
        counts[term] = counts.get(term, 0) + VARIANT_WEIGHT * its.count(variant)
    length = len(its) * pool.size / pool.terms if pool.terms else 1
    scale = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length
    return {term: number / scale for term, number in counts.items()}
