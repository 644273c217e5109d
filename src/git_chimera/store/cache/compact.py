"""How the cache stores records and ids in few bytes. Queries see them as they were."""

import re
import zlib

#: What most records hold. Compression starts from it, since a single record repeats little.
#: Raise the cache's version when this changes.
_COMMON = (
    b'"topic":"","decision":"","rationale":"","supersedes":["","type":"decision","next_step":"",'
    b'"title":"","type":"memory","v":1,"what":"","why":"","branch":"main","citations":[{"path":"",'
    b'"sha256":""}],"evidence":["","files":["","status":"passed","type":"session_end",'
    b'"task_label":"","type":"session","fingerprint":{"errors":[""],"headline":"","id":"","tool":'
    b'"pytest"},"outcome":"CONTRADICTED","tests":{"collected":,"details":[""],"failed":0,"ids":["'
    b'"],"passed":,"runner":"pytest","skipped":0,"version":""},"merged_output":true,'
    b'"attribution_confidence":"","identity_source":"","filter":{"paths":["src/'
    b'{"agent_id":"claude-code","argv":["pytest","-q"],"at":"2027-01-01T00:00:00.000000Z",'
    b'"capture":"wrap","cwd":".","duration_ms":100,"exit_code":0,"git":{"branch":"main",'
    b'"changes":{"":"100644 "},"dirty":true,"head":"","moved":false,"tree":""},"harness_id":null,'
    b'"model_version":null,"nonce":"","outcome":"VALIDATED","platform":"linux-x86_64","seen":"",'
    b'"session_id":null,"stderr_excerpt":"","stdout_excerpt":"tests/test_.py ......\\n",'
    b'"task_type":"test","type":"claim","v":1}\n'
)
_WINDOW = -13  # raw deflate, with a window so small that a compressor is quick to make
_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


def compress(body: bytes) -> bytes:
    compressor = zlib.compressobj(6, zlib.DEFLATED, _WINDOW, 4, zdict=_COMMON)
    return compressor.compress(body) + compressor.flush()


def decompress(stored: bytes) -> bytes:
    return zlib.decompressobj(_WINDOW, zdict=_COMMON).decompress(stored)


def compact_id(text: str | None) -> bytes | str | None:
    """An object id as bytes, for an `id_column`. Anything else stays as it is."""
    return bytes.fromhex(text) if text and _ID.fullmatch(text) else text


def id_column(name: str) -> str:
    """SQL that defines a column which is given a `compact_id`, and is read as text."""
    stored = f"stored_{name}"
    return (
        f"{stored} BLOB,"
        f" {name} TEXT AS (iif(typeof({stored}) = 'blob', lower(hex({stored})), {stored}))"
    )
