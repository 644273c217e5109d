"""Seeded mutations of good inputs: of their bytes, and of the values in their JSON."""

import json
import random
import sqlite3
from contextlib import closing, contextmanager, suppress

from input.hostile import EFFORT
from input.poison import at, changed, places

_PIECES = [
    *(bytes([byte]) for byte in b"\0\n\r\t \"'`\\{}[](),:;=#*?$|&<>!-./@%~09aZ\x1b\x7f\x80\xff"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"\xed\xa0\x80", b"\\ud800", b"\\u0000", b"\xff\xff\xff\xff"),
    *(
        b"null",
        b"true",
        b"NaN",
        b"1e999",
        b"-1",
        b"//",
        b"/*",
        b"```",
        b'"""',
        b"&a ",
        b"*a",
        b"!!",
    ),
    *(text.encode() for text in "\xa0\xb2\u0663\u0130\u2028\x85\U0001f600"),
    *(b"9" * 30, b"9" * 5000, b"[" * 1500, b"$(" * 700),
]
_VALUES = [
    *(None, True, 0, -1, 1.5, 1 << 63, 10**400, 1e308, [], {}, [[]], [None], [{}], {"": None}),
    *("", " ", "x", "\0", "\ud800", "-1", "nan", "inf", "../x", "\xb2", "9" * 5000, ["x"]),
    *("0001-01-01T00:00+14:00", "9999-12-31T23:59-14:00", json.loads("[" * 200 + "]" * 200)),
]


def mutated(data, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randint(0, len(data))
        end = min(start + rng.choice([0, 0, 1, 1, 3, 20]), len(data))
        other = rng.randint(0, len(data))
        put = rng.choice([b"", rng.choice(_PIECES), rng.choice(_PIECES), data[other : other + 30]])
        if rng.random() < 0.05:  # a letter that only Unicode's rules of case take for the same
            data = data.replace(*rng.choice([(b"s", b"\xc5\xbf"), (b"i", b"\xc4\xb1")]), start)
        data = data[:start] + put + (data[end:] if rng.random() > 0.03 else b"")
    return data


def with_odd_value(data, rng):
    """Still JSON, or JSON lines, but with one value of another kind."""
    lines = data.splitlines() if data.count(b"}\n{") else [data]
    number = rng.randrange(len(lines))
    try:
        value = json.loads(lines[number])
        path = rng.choice(list(places(value)))
    except (ValueError, IndexError):
        return mutated(data, rng)
    other = at(value, rng.choice(list(places(value))))
    lines[number] = json.dumps(changed(value, path, rng.choice([*_VALUES, other]))).encode()
    return b"\n".join(lines)


def set_odd_cells(database, rng):
    with closing(sqlite3.connect(database)) as db, db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            cursor = db.execute(f"SELECT * FROM {table}")
            column = rng.randrange(len(cursor.description))
            name, old = cursor.description[column][0], (cursor.fetchone() or [""] * 99)[column]
            text = with_odd_value(str(old).encode(), rng).decode(errors="replace")
            value = rng.choice([text, text, text, None, -1, 1e999, b"\xff", ""])
            with suppress(sqlite3.Error):
                db.execute(f"UPDATE {table} SET {name} = ?", (value,))


def mutants(seeds, rounds):
    """`rounds` inputs, times TEST_FUZZ. They are the same on every run."""
    rng = random.Random(rounds)
    for _ in range(rounds * EFFORT):
        yield rng.choice([mutated, with_odd_value])(rng.choice(seeds), rng)


def as_text(data):
    """As an argument reaches the program."""
    return data.decode(errors="surrogateescape")


def fuzz(parse, seeds, errors=(), rounds=300):
    """`parse` takes the seeds, and for any mutant gives a value or raises one of `errors`."""
    for seed in seeds:
        parse(seed)
    for data in mutants(seeds, rounds):
        with naming(data), suppress(errors):
            parse(data)


@contextmanager
def naming(given):
    try:
        yield
    except Exception as error:
        shown = repr(given)
        error.add_note(f"The input: {shown if len(shown) < 1500 else shown[:700] + shown[-700:]}")
        raise
