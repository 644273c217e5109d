"""How alike two short texts are."""

import re
from collections.abc import Iterable, Iterator, Sequence


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def alike_pairs(texts: Sequence[str], threshold: float) -> Iterator[tuple[int, int, float]]:
    """Positions and similarity: 0.4 of the overlap in words, 0.6 of that in character trigrams."""
    plain = [" ".join(text.casefold().split()) for text in texts]
    by_word = _as_bits(set(words(text)) for text in plain)
    by_trigram = _as_bits({text[i : i + 3] for i in range(max(len(text) - 2, 1))} for text in plain)
    for second in range(len(texts)):
        (its_words, word_count), (its_trigrams, trigram_count) = by_word[second], by_trigram[second]
        for first in range(second):
            bits, size = by_word[first]
            shared = (bits & its_words).bit_count()
            similarity = 0.4 * shared / (size + word_count - shared or 1)
            bits, size = by_trigram[first]
            shared = (bits & its_trigrams).bit_count()
            similarity += 0.6 * shared / (size + trigram_count - shared)
            if similarity >= threshold - 1e-9:
                yield first, second, round(similarity, 4)


def _as_bits(sets: Iterable[set[str]]) -> list[tuple[int, int]]:
    """Each set as the bits of an integer, which intersect far faster, and its size."""
    places: dict[str, int] = {}
    return [
        (sum(1 << places.setdefault(item, len(places)) for item in items), len(items))
        for items in sets
    ]
