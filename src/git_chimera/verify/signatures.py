"""Checking the signatures of many commits on all cores. It is the largest cost of `verify`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import chain, islice

from git_chimera.git.objects import Commit
from git_chimera.git.reader import ObjectError
from git_chimera.verify.rules import Problem, check_signature

Walked = tuple[str, Commit | ObjectError]
Signature = tuple[bytes | None, Problem | None]

_BATCH = 128
_THREADS = min(os.cpu_count() or 1, 4)
_MOST_REMEMBERED = 500_000

# By commit id, which was checked against its bytes. A gate reads what it fetches a second time.
_checked: dict[str, Signature] = {}


def with_signatures(commits: Iterator[Walked]) -> Iterator[tuple[Walked, Signature]]:
    with ExitStack() as stack:
        pool = None
        while batch := list(islice(commits, _BATCH)):
            if len(_checked) > _MOST_REMEMBERED:
                _checked.clear()
            signed = (oid for oid, c in batch if isinstance(c, Commit) and c.signature)
            if sum(oid not in _checked for oid in signed) < _BATCH // 2:
                yield from zip(batch, _check(batch), strict=True)
                continue
            from concurrent.futures import ThreadPoolExecutor

            pool = pool or stack.enter_context(ThreadPoolExecutor(_THREADS))
            share = -(-len(batch) // _THREADS)
            parts = pool.map(_check, (batch[i : i + share] for i in range(0, len(batch), share)))
            # All of them first: a thread that runs beside Python code waits for the interpreter.
            yield from zip(batch, list(chain.from_iterable(parts)), strict=True)


def _check(batch: Sequence[Walked]) -> list[Signature]:
    return [_signature(oid, c) if isinstance(c, Commit) else (None, None) for oid, c in batch]


def _signature(oid: str, commit: Commit) -> Signature:
    found = _checked.get(oid) or _shared(check_signature(commit))
    if commit.signature:
        _checked[oid] = found
    return found


@lru_cache(maxsize=256)
def _shared(signature: Signature) -> Signature:
    """One object for all the commits of one key."""
    return signature
