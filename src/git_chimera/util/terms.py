"""Any text as the terms by which it is matched: folded, split and stemmed."""

import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Set
from functools import cache, lru_cache
from itertools import chain

#: Joins the parts of `app.py` or `3e-4` into one term. FTS5's ASCII tokenizer keeps it.
JOINER = "\u00b7"

_MAX_TERM = 64
# Scripts without spaces between words: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
_WORD = r"[\w\u0900-\u0963\u0966-\u0dff]+"
_CHUNK = rf"{_WORD}(?:[.'-]{_WORD})*(?:\+\+|#)?|[\u2600-\u27bf\U0001f300-\U0001faff]"
_HUMP = r"_+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
_PLAIN_LETTERS = str.maketrans(
    {"\u2019": "'", "\u00f8": "o", "\u00d8": "O", "\u0142": "l", "\u0141": "L", "\u0131": "i"}
)
_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can
could did do does doing during each for from had has have having he her here hers herself him
himself his how i if in into is it its itself just me more most my myself no nor not of on or other
our ours out over own s same she should so some such than that the their theirs them themselves then
there these they this those through to too up us very was we were what when where which while who
whom whose why will with would you your yours yourself
"""
# Forms that no stemmer brings together.
_IRREGULAR = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
catch:caught child:children choose:chose,chosen come:came decide:decision,decisions
draw:drew,drawn drive:drove,driven eat:ate,eaten fail:failure,failures fall:fell,fallen feel:felt
find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given
go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden hold:held index:indices keep:kept
know:knew,known lead:led learn:learnt lose:lost make:made man:men matrix:matrices mean:meant
meet:met pay:paid person:people rebuild:rebuilt rewrite:rewrote,rewritten ride:rode,ridden run:ran
say:said see:saw,seen sell:sold send:sent shoot:shot show:shown sing:sang,sung sit:sat sleep:slept
speak:spoke,spoken spend:spent stand:stood swim:swam take:took,taken teach:taught tell:told
think:thought throw:threw,thrown understand:understood wear:wore,worn win:won woman:women
write:wrote,written
"""
_STOP = frozenset(_STOP_WORDS.split())
_BASE_FORM = {
    form: base
    for base, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}
_KEPT_STEMS = 1 << 17
_stems: dict[str, str] = {}
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    """In order, with repeats, without stop words. `loadUser` is `load`, `user` and `loaduser`."""
    return terms_of_each([text])[0]


def terms_of_each(texts: Iterable[str]) -> list[list[str]]:
    """`terms` of many texts, whose new words are stemmed in one go."""
    split = [_split(text) for text in texts]
    with _stemming:
        if len(_stems) > _KEPT_STEMS:
            _stems.clear()
        if unknown := {word for _, words in split for word in words}.difference(_stems):
            _stems.update(_stemmed(unknown))
        return [ready + [_stems[word] for word in words] for ready, words in split]


def _split(text: str) -> tuple[list[str], list[str]]:
    """The terms of scripts without spaces, and the words that are yet to be stemmed."""
    found: list[str] = []
    if not text.isascii():
        text = _without_accents(text)
        for run in re.findall(f"[{_UNSPACED}]+", text):
            found += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
        text = re.sub(f"[{_UNSPACED}]+", " ", text)
    return found, list(chain.from_iterable(map(_words_of, re.findall(_CHUNK, text))))


def keywords(text: str) -> frozenset[str]:
    """What a text is about. Numbers are left out: runs that differ in one are alike."""
    return frozenset(term for term in terms(text) if not term[0].isdigit())


def is_negated(text: str) -> bool:
    """Terms leave out the small words that turn advice into its opposite."""
    return re.search(r"(?i)\b(no|not|never|avoid|without|\w+n['\u2019]t)\b", text) is not None


def overlap(one: Set[str], other: Set[str]) -> float:
    """Jaccard's measure, from 0 to 1."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def _without_accents(text: str) -> str:
    apart = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", apart))


@lru_cache(maxsize=1 << 16)
def _words_of(chunk: str) -> tuple[str, ...]:
    if chunk.isascii() and chunk.isalpha() and chunk[1:].islower():  # most are
        return () if chunk.lower() in _STOP else (chunk.lower(),)
    if "'" in chunk:
        chunk = re.sub(r"(?i)^\w{1,6}n't$|'(s|m|d|re|ve|ll)$", "", chunk)
    pieces = re.split(r"[.'-]", chunk.rstrip("+#"))
    found = []
    for piece in pieces:
        parts = [part.casefold() for part in re.split(_HUMP, piece) if part]
        found += [part for part in parts if part not in _STOP]
        if len(parts) > 1:
            found.append("".join(parts))
    if chunk.endswith(("+", "#")):
        found.append(f"{pieces[-1].casefold()}{JOINER}{'sharp' if '#' in chunk else 'plus'}")
    if len(pieces) > 1:
        is_hyphenated = chunk.replace("-", "").isalpha()
        whole = ("" if is_hyphenated else JOINER).join(pieces).replace("_", "").casefold()
        found.append(whole)
    return tuple(found)


def _stemmed(words: Set[str]) -> dict[str, str]:
    """Many at once, since it is asking that takes the time."""
    stems = {word: word[:_MAX_TERM] for word in words}
    if plain := [w for w in words if w.isascii() and w.isalpha() and len(w) <= _MAX_TERM]:
        db = _stemmer()
        try:
            text = " ".join(_BASE_FORM.get(word, word) for word in plain)
            db.execute("INSERT INTO words VALUES (?)", (text,))
            stems |= {plain[at]: stem for stem, at in db.execute("SELECT term, offset FROM stems")}
        finally:
            db.rollback()
    return stems


@cache
def _stemmer() -> sqlite3.Connection:
    """SQLite's Porter stemmer, which it offers only through a table."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize='porter ascii', content='')")
    db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, 'instance')")
    return db
