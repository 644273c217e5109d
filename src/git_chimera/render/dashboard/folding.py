"""What the page's search needs to ignore case and accents, as `git chimera search` does."""

import unicodedata
from itertools import chain

from git_chimera.util.stemming import SPELLED_OUT, without_marks

#: The parts of Unicode that hold every letter and mark which `without_marks` changes in practice.
_FOLDED = (range(0x80, 0x2D00), range(0xA720, 0xA800), range(0xFE00, 0xFE10))


def folding_tables() -> dict[str, dict[str, str]]:
    """Return the replacements that remain after a browser has decomposed and lowered a text."""
    letters = (chr(code) for code in chain(*_FOLDED))
    remaining = (one for one in letters if unicodedata.normalize("NFKD", one).lower() == one)
    plain = {one: without_marks(one.casefold()) for one in remaining}
    return {
        "plain": {"\u2019": "'", **{one: to for one, to in plain.items() if to != one}},
        "spelledOut": {chr(code): str(letters) for code, letters in SPELLED_OUT.items()},
    }
