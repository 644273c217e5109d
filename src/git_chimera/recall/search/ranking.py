"""The second stage of a search: a score for each candidate. Pure.

The score is BM25, as a share of the most that the query's terms could give. Where a model is
used, nearness in meaning is added. docs/performance.md says how the weights were chosen.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from git_chimera.recall.search.candidates import Nearness, Pool, rarity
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
_OPENS = 1.1  # the first turn of a conversation tends to say what is new
_ENDS_ASKING = 0.9
# With a model: the weights of the keywords and of the whole texts' cosine, beside the match word
# by word, which has the weight 1 and counts from the cosine that unrelated words reach.
_KEYWORDS = 0.25
_WHOLE = 0.5
_WHOLE_OF_A_TURN = 0.05
_UNRELATED_WORDS = 0.25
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
    """Yield the pool's documents that fit the query at all, each with its score."""
    everything = [*pool.documents, *pool.surroundings]
    counts = {document.key: _counts(pool, document, weights) for document in everything}
    turns: dict[tuple[str | None, int], Document] = {
        (d.thread, d.place): d for d in everything if d.thread
    }
    asks_when, named = re.match(_ASKS_WHEN, query), set(terms(query))
    most = sum(weights.values()) or 1
    for document in pool.documents:
        held = (
            _with_neighbours(document, turns, counts) if document.thread else counts[document.key]
        )
        words = sum(weights[t] * n / (n + _SATURATION) for t, n in sorted(held.items())) / most
        if not named and query.strip().lower() in document.text.lower():
            words = 1.0
        near = pool.nearness.get(document.key)
        if not words and not (near and near.whole >= _LEAST_SIMILARITY):
            continue
        score = _with_meaning(words, near, is_turn=bool(document.thread)) if near else words
        if document.thread:
            score *= _NAMED_SPEAKER if named.intersection(document.speaker.split()) else 1
            score *= _TELLS_WHEN if asks_when and re.search(_TIME, document.text) else 1
            score *= _OPENS if document.place == 1 else 1
            score *= _ENDS_ASKING if near and document.text.rstrip().endswith("?") else 1
        yield score, document


def asks(turn: Document) -> bool:
    """Return whether a turn's last line has a question, which the next turn is likely to answer."""
    return "?" in turn.text.rpartition("\n")[2]


def _with_neighbours(
    turn: Document,
    turns: Mapping[tuple[str | None, int], Document],
    counts: Mapping[int, Mapping[str, float]],
) -> dict[str, float]:
    held = dict(counts[turn.key])
    for step, share in _NEIGHBOURS.items():
        if near := turns.get((turn.thread, turn.place + step)):
            share = _OF_THE_QUESTION if step == -1 and asks(near) else share
            for term, number in counts[near.key].items():
                held[term] = held.get(term, 0) + share * number
    return held


def _with_meaning(words: float, near: Nearness, *, is_turn: bool) -> float:
    """A turn is too short and wanders too much for its vector as a whole to say much."""
    whole = (_WHOLE_OF_A_TURN if is_turn else _WHOLE) * max(near.whole, 0)
    return _KEYWORDS * words + whole + max(near.by_word - _UNRELATED_WORDS, 0)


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
