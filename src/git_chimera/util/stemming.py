"""Reduces words to their stems with the Snowball stemmers, and removes accents and other marks.

The language of a short text cannot be guessed reliably, so nothing here tries. A word's letters
decide which stemmers apply to it, and `related_stems` lets a search try the rest.
"""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

# Accents, and the vowel marks and hyphenation hints that people leave out when they type: those
# of Latin, Greek, Cyrillic, Hebrew, Arabic and Syriac, and the nukta of the Indian scripts. The
# vowel signs of Indian and Thai scripts are part of the spelling, so they stay.
_MARKS = (
    "[\u00ad\u0300-\u036f\u0483-\u0487\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u0711\u0730-\u074a\u093c\u09bc\u0a3c"
    "\u1ab0-\u1aff\u1dc0-\u1dff\u200c\u200d\u2060\ufe00-\ufe0f]"
)
# Letters that people replace by others, although Unicode does not decompose them.
_REPLACED = {
    "\u00e6": "ae",
    "\u0153": "oe",
    "\u00f0": "d",
    "\u00fe": "th",
    "\u0131": "i",
    "\u014b": "n",
    "\u0259": "e",
    "\u0491": "\u0433",  # Ukrainian ghe with upturn
    "\u0671": "\u0627",  # alef wasla
    "\u0629": "\u0647",  # teh marbuta
    "\u0649": "\u064a",  # alef maksura
    "\u06cc": "\u064a",  # Persian yeh
    "\u06a9": "\u0643",  # Persian kaf
}
# German and the Nordic languages are also typed with two letters for an accented one.
SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

# The stemmer for each script other than Latin, by the first word of its letters' Unicode names.
_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
# The languages that are written in Latin letters, and the letters that each adds to ASCII.
_LATIN = {
    "czech": "áčďéěíňóřšťúůýž",
    "danish": "æøå",
    "dutch": "éëïö",
    "finnish": "äö",
    "french": "àâæçéèêëîïôœùûü",
    "german": "äöü",
    "hungarian": "áéíóöőúüű",
    "indonesian": "",
    "italian": "àèéìòù",
    "lithuanian": "ąčęėįšųūž",
    "norwegian": "æøå",
    "polish": "ąćęłńóśźż",
    "portuguese": "áâãàçéêíóôõú",
    "romanian": "ăâîșțşţ",
    "spanish": "áéíñóúü",
    "swedish": "åäö",
    "turkish": "çğ\u0131öşü",
}
_SHORTEST_STEM = 4

_lock = threading.Lock()  # A stemmer keeps state while it works.


def stems(word: str) -> tuple[str, ...]:
    """Return the stems under which a lower-case word is indexed, without marks.

    The first is the stem of the word as it would be typed without marks. A word with accents also
    gets its stem in each language that has those letters.
    """
    if word.isascii():
        return (stem(word, "porter") if len(word) > 2 and word.isalpha() else word,)
    if not (plain := without_marks(word)):
        return ()
    if plain.isascii():
        accented = {letter for letter in word if not letter.isascii()}
        fitting = [name for name, letters in _LATIN.items() if accented.issubset(letters)]
        others = [without_marks(stem(word, name)) for name in fitting]
        others += stems(without_marks(word.translate(SPELLED_OUT)))
        found = [*stems(plain), *(other for other in others if len(other) >= _SHORTEST_STEM)]
    elif language := _BY_SCRIPT.get(unicodedata.name(plain[0], "").partition(" ")[0]):
        found = [without_marks(stem(form, language)) or plain for form in (plain, word)]
    else:
        found = [plain]
    return tuple(dict.fromkeys(found))


def related_stems(word: str) -> dict[str, list[str]]:
    """Return a lower-case word's stems in the languages of Latin letters, with those languages."""
    found: dict[str, list[str]] = {}
    accented = {letter for letter in word if not letter.isascii()}
    for language, letters in _LATIN.items():
        if accented.issubset(letters):
            its = without_marks(stem(word, language))
            if len(its) >= _SHORTEST_STEM:
                found.setdefault(its, []).append(language)
    return found


def stem(word: str, language: str) -> str:
    """Return the word's stem, or the word itself if this PyStemmer lacks the language."""
    with _lock:
        stemmer = _stemmer(language)
        return str(stemmer.stemWord(word)) if stemmer else word


def without_marks(text: str) -> str:
    """Return lower-case text as it is typed without accents, vowel marks and ligatures."""
    if text.isascii():
        return text
    bare = re.sub(_MARKS, "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", "".join(map(_plain_letter, bare)))


@lru_cache(maxsize=4096)
def _plain_letter(letter: str) -> str:
    if letter.isdecimal():
        return str(int(letter))
    # A stroke or a hook is part of the letter, and only the letter's name tells of it.
    named = re.match(r"LATIN \w+ LETTER ([A-Z]) WITH ", unicodedata.name(letter, ""))
    return named[1].lower() if named else _REPLACED.get(letter, letter)


@cache
def _stemmer(language: str) -> Any:
    import Stemmer

    return Stemmer.Stemmer(language, 0) if language in Stemmer.algorithms() else None
