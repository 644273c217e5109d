"""The quick search for alike texts finds what comparing every pair would."""

from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from git_chimera.playbook.words import alike_pairs, neighbours, words
from git_chimera.util.terms import overlap

TEXTS = st.lists(st.text("abc -", max_size=14), max_size=12)
THRESHOLDS = st.sampled_from([0.05, 0.3, 0.5, 0.6, 0.85, 1.0])


def similarity(one, other):
    def trigrams(text):
        text = " ".join(text.split())
        return {text[i : i + 3] for i in range(max(len(text) - 2, 1))}

    in_words = overlap(set(words(one)), set(words(other)))
    return 0.4 * in_words + 0.6 * overlap(trigrams(one), trigrams(other))


@given(TEXTS, THRESHOLDS)
def test_no_alike_pair_is_missed(texts, threshold):
    pairs = combinations(range(len(texts)), 2)
    expected = {(a, b) for a, b in pairs if similarity(texts[a], texts[b]) >= threshold - 1e-9}
    assert {(a, b) for a, b, _ in alike_pairs(texts, threshold)} == expected


@given(st.lists(st.sets(st.sampled_from("abcdefgh")), max_size=12), THRESHOLDS)
def test_no_neighbour_is_missed(sets, threshold):
    assert neighbours(sets, threshold) == [
        [b for b, other in enumerate(sets) if a != b and overlap(one, other) >= threshold]
        for a, one in enumerate(sets)
    ]
