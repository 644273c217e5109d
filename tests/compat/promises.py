"""The snapshot in surface/: for each public name, the things that callers may rely on."""

import json
import re
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("surface")

#: Between a command, tool or function and one of its parameters.
TAKES = " <- "
OPTIONAL = "optional"
_LIMIT = re.compile(r"min|max|exclusive")


def read(part):
    path = SNAPSHOT / f"{part}.json"
    return {name: set(traits) for name, traits in json.loads(path.read_text()).items()}


def extend(part, now):
    """Add `now` to the snapshot. Nothing is ever taken out of it."""
    kept = read(part)
    lines = (
        f"{json.dumps(name)}: {json.dumps(sorted({*kept.get(name, ()), *now.get(name, ())}))}"
        for name in sorted({*kept, *now})
    )
    (SNAPSHOT / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def breaks(kept, now):
    for name, traits in kept.items():
        if name not in now:
            yield f"{name} is gone"
        elif lost := sorted(traits - now[name]):
            yield f"{name} has lost {lost}; it has {sorted(now[name])}"
        elif limits := sorted(filter(_LIMIT.match, now[name] - traits)):
            yield f"{name} is newly limited: {limits}"
    for name, traits in now.items():
        owner, is_parameter, _ = name.partition(TAKES)
        if is_parameter and owner in kept and name not in kept and OPTIONAL not in traits:
            yield f"{name} is new and required, so that calls without it fail"


def additions(kept, now):
    for name, traits in now.items():
        if name not in kept:
            yield name
        elif gained := sorted(traits - kept[name]):
            yield f"{name} has gained {gained}"
