"""Redaction, fingerprinting and the excerpt on awkward output: the cost of ten times as much."""

import sys
import time

from git_chimera.ledger.fingerprint import fingerprint_text
from git_chimera.ledger.process.excerpt import Excerpt, Transcript
from git_chimera.redact.engine import Redactor

SMALL = 40_000
TARGET = 15  # linear is 10; the rest is noise and the processor's caches
KEY = "-----BEGIN PRIVATE KEY-----"
GO, PYTEST = "--- FAIL: TestA (0s)\n", "=== FAILURES ===\n___ test_a ___\n"

#: What starts the output, and what is then repeated: as one line, and as many.
SHAPES = [
    *(("", run) for run in ("a", "0", " ", "\n", "\r", "-", "a/", "a=", "0m ", "{a,", "\\", "é")),
    *(("", near) for near in ("\x1b", "\x1b[", "\x1b]", "\x1b[0m", "ghp_", "sk-", "eyJa.", "8Q~")),
    *(("", near) for near in (KEY, "://a:", "curl ", "mysql ", "--token", "password ", "key is ")),
    *(("", near) for near in ("password='", 'token=\\"', "<token>", "authorization: a ", "name: ")),
    *(("password=", run) for run in ("{}", "<>", "a.", "a_", ",", " ", '"', "a(")),
    *((KEY + "\n", run) for run in ("QUJD", "A: b\n", "\\n")),
    *(("error: ", run) for run in ("@", "0", "{a,", "0h ", "/tmp/a0", "0.0", "a:1")),
    *((GO + "  a\n", run) for run in ("\n", " ", "  a.go")),
    *((PYTEST, run) for run in ("E  a\n", "E  {a,", "_ ", "\n", '  File "a", line 1\n')),
    ("", f"=== RUN TestA\n  a.go:1: no\n{GO}"),
    ("", "BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\na: "),
    ("", "undefined reference to `"),
    ("", "thread 'a' panicked at 'a, "),
    ("panic: a\ngoroutine 1\n", "("),
    ("  \u25cf a\n", " 1"),
    ("a.c:1: error: a\n", " "),
]


def excerpt(text):
    data, kept, transcript = text.encode(), Excerpt(), Transcript()
    for start in range(0, len(data), 1 << 16):
        kept.feed(data[start : start + (1 << 16)])
        transcript.feed(data[start : start + (1 << 16)])
    return kept.text(Redactor({})), transcript.text()


def outputs(start, piece, size):
    line = start + piece * (900 // len(piece)) + "\n"
    return {
        "one line": start + piece * (size // len(piece)) + "x\n",
        "lines": line * (size // len(line)),
    }


def seconds(work, text):
    began = time.process_time()
    work(text)
    return time.process_time() - began


def ratio(work, small, large):
    """Also the seconds for the larger one. Below a millisecond, only the clock is measured."""
    return (taken := seconds(work, large)) / max(seconds(work, small), 0.001), taken


def main():
    jobs = {
        "redaction": Redactor({}).text,
        "fingerprint": lambda text: fingerprint_text(text, Redactor({})),
        "excerpt": excerpt,
    }
    missed = False
    for name, work in jobs.items():
        results = []
        for start, piece in SHAPES:
            large = outputs(start, piece, 10 * SMALL)
            for form, small in outputs(start, piece, SMALL).items():
                work(small[:2000])  # compiles the patterns
                best = ratio(work, small, large[form])
                for _ in range(3):
                    best = min(best, ratio(work, small, large[form])) if best[0] > 12 else best
                results.append((*best, f"{start[-12:]!r} + {piece!r}, as {form}"))
        worst, _, shape = max(results)
        _, slowest, slowest_shape = max(results, key=lambda result: result[1])
        print(f"{name}, 10x the input: at worst {worst:.1f}x CPU ({shape}; target {TARGET})")
        print(f"  slowest of {len(results)}: {slowest * 1e5 / SMALL:.1f} s a MB ({slowest_shape})")
        missed |= worst > TARGET
    return missed


if __name__ == "__main__":
    sys.exit(main())
