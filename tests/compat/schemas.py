"""The JSON Schemas of docs/schemas, made from the record types."""

import json
import tomllib
from pathlib import Path

import msgspec
from compat.frozen import all_record_types

from git_chimera.code.map.fixed import TOP
from git_chimera.playbook.records import MAX_TIMES
from git_chimera.store.record import FORMAT

MEANINGS = tomllib.loads(Path(__file__).with_name("meanings.toml").read_text())

_TIME = r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}(\.[0-9]+)?(Z|\+00:00)$"
_UNSIGNED = {"minimum": 0, "maximum": TOP}
_COUNT = {"minimum": 1, "maximum": MAX_TIMES}

# msgspec cannot see what a class checks in `__post_init__`. A test holds these to the product.
_RANGES = {
    "Cell": dict.fromkeys(
        ("bank", "data", "delay", "mass", "epoch", "accesses", "changes", "marks"), _UNSIGNED
    ),
    "Change": dict.fromkeys(("epoch", "rescanned"), _UNSIGNED),
    "Excerpt": {"first": {"minimum": 1}, "last": {"minimum": 1}},
    "Gauges": dict.fromkeys(("differential", "settled", "stress"), _UNSIGNED),
    "RatingRecord": {"weight": {"minimum": 0, "maximum": 1}, "times": _COUNT},
    "Receipt": dict.fromkeys(("epoch", "cost", "data_value"), _UNSIGNED),
    "Settings": {
        "decay_rate": {"exclusiveMinimum": 0, "maximum": 1},
        "decay_step": {"minimum": 0, "maximum": 0.1},
        **dict.fromkeys(("prune_min_harmful", "lesson_threshold", "max_characters"), _COUNT),
    },
    "Turn": {"number": {"minimum": 0, "maximum": (1 << 31) - 1}},
}


def _where(**fields):
    return {"properties": fields, "required": list(fields)}


_UNDATED = {
    "description": "Only an imported record may lack a time.",
    "if": _where(at={"type": "null"}),
    "then": _where(origin={"type": "object"}),
}
_PASS = {
    "description": "A pass has the exit code 0. Only `wrap` must know it.",
    "if": _where(outcome={"const": "VALIDATED"}),
    "then": {
        "if": _where(capture={"const": "wrap"}),
        "then": _where(exit_code={"const": 0}),
        "else": _where(exit_code={"enum": [0, None]}),
    },
}


def published():
    """The text of each file, by its name."""
    return {
        f"{name}.json": json.dumps(schema_of(cls), indent=2) + "\n"
        for name, cls in sorted(all_record_types().items())
    }


def schema_of(cls):
    classes = msgspec.json.schema(cls)["$defs"]
    top = classes[cls.__name__]
    top["properties"] = {"v": {"const": FORMAT}, "type": {"const": cls.TYPE}} | top["properties"]
    top["properties"]["at"] = {"type": ["string", "null"], "pattern": _TIME}
    top["properties"]["approval_eligible"] = {"const": False}
    top["required"] = ["v", "type", "at", *top["required"]]
    finished = {name: _finished(name, schema) for name, schema in sorted(classes.items())}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"git-chimera {cls.TYPE} record",
        **finished.pop(cls.__name__),
        "allOf": [_UNDATED, _PASS] if cls.TYPE == "claim" else [_UNDATED],
        "$defs": finished,
    }


def _finished(name, schema):
    for field, limits in _RANGES.get(name, {}).items():
        shape = schema["properties"][field]
        for number in shape.get("prefixItems") or [shape.get("items", shape)]:
            number |= limits
    fields = {
        field: {"description": _meaning(name, field), **_plain(shape)}
        for field, shape in schema["properties"].items()
    }
    return {
        "description": _meaning(name, "_"),
        "type": "object",
        "properties": fields,
        "required": schema["required"],
    }


def _meaning(name, field):
    meaning = MEANINGS.get(name, {}).get(field) or MEANINGS["any"].get(field)
    assert meaning, f"Describe `{field}` under [{name}] in tests/compat/meanings.toml"
    return meaning


def _plain(shape):
    """A choice between bare types as one list of them, which is easier to read."""
    choices = shape.get("anyOf", ())
    if not choices or any(choice.keys() != {"type"} for choice in choices):
        return shape
    rest = {key: value for key, value in shape.items() if key != "anyOf"}
    return {"type": [choice["type"] for choice in choices], **rest}
