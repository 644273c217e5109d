"""The command line, run in this process: hundreds of calls would be slow as processes."""

import io
import json
import os
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import Any, NamedTuple

from git_chimera.cli import root

#: Adds what is new to the snapshot of the surface, and remakes docs/schemas.
EXTEND = "TEST_EXTEND=1 python -m pytest tests/compat"
IS_EXTENDING = bool(os.environ.get("TEST_EXTEND"))


class Reply(NamedTuple):
    exit: int
    json: Any


def ask(folder, *args):
    """What `git chimera ARGS --json` gives in `folder`."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with chdir(folder), redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        status = root.run([*map(str, args), "--json"])
    out, err = (stream.buffer.getvalue().decode() for stream in streams)
    assert "internal error" not in err, (args, err)
    assert out, f"{args} printed no JSON: {err}"
    return Reply(status, json.loads(out))
