"""docs/schemas is current, and an independent validator judges records by it as we do."""

import json
from functools import cache

import pytest
from compat.frozen import STORES, all_record_types, stored_records, thawed
from compat.program import EXTEND, IS_EXTENDING
from compat.schemas import published
from jsonschema import Draft202012Validator
from support import ROOT

from git_chimera.store.record import InvalidRecordError, canonical_json
from git_chimera.store.schema import from_blob
from git_chimera.verify.rules import check_record
from git_chimera.verify.spec import record_types

SCHEMAS = ROOT / "docs/schemas"
ABSENT = object()
ODD = [ABSENT, None, True, -1, 0, 2, 0.5, 1 << 32, "", "word", [], ["word"], [-1], {}, {"a": 1}]


def test_the_published_schemas_are_current():
    made = published()
    if IS_EXTENDING:
        SCHEMAS.mkdir(exist_ok=True)
        for name, text in made.items():
            (SCHEMAS / name).write_text(text)
    found = {path.name: path.read_text() for path in SCHEMAS.glob("*.json")}
    stale = sorted(name for name in {*made, *found} if made.get(name) != found.get(name))
    assert not stale, f"docs/schemas is behind the record types in {stale}. Run: {EXTEND}"


@cache
def validator(kind):
    return Draft202012Validator(json.loads((SCHEMAS / f"{kind}.json").read_text()))


def product_accepts(kind, fields):
    data = canonical_json(fields)
    if kind in record_types():
        _, record, problem = check_record(data, record_types()[kind][0])
        return problem is None and record is not None
    try:  # a type that is only kept, which the verifier passes over
        from_blob(all_record_types()[kind], data)
    except InvalidRecordError:
        return False
    return fields["type"] == kind and fields.get("approval_eligible", False) is False


def places(schema, value, classes, path=()):
    """The path of each field that the schema knows, in `value` and in the objects inside it."""
    for shape in schema.get("anyOf", [schema]):
        if "$ref" in shape:
            name = shape["$ref"].rpartition("/")[2]
            if isinstance(value, dict):
                for field in classes[name]["properties"]:
                    yield (name, field), (*path, field)
            shape = classes[name]
        if isinstance(value, dict):
            for field, inner in shape.get("properties", {}).items():
                yield from places(inner, value.get(field), classes, (*path, field))
        elif value and isinstance(value, list) and shape.get("items"):
            yield from places(shape["items"], value[0], classes, (*path, 0))


def changed(value, path, new):
    if not path:
        return new
    if isinstance(value, list):
        return [changed(value[0], path[1:], new), *value[1:]]
    fields = {**value, path[0]: changed(value.get(path[0]), path[1:], new)}
    return {key: item for key, item in fields.items() if item is not ABSENT}


def is_backwards(fields):
    """The one rule that a schema cannot state: cited lines that end before they begin."""
    cited = fields.get("citations")
    lines = cited[0].get("excerpt") if isinstance(cited, list) and cited and cited[0] else None
    return lines and lines["first"] > lines["last"]


@pytest.fixture
def records(tmp_path):
    found = []
    for name in STORES:
        with thawed(name, tmp_path / name) as project:
            found += stored_records(project).values()
    return found


def test_every_frozen_record_fits_its_schema_also_with_an_unknown_field(records):
    for fields in records:
        validator(fields["type"]).validate({**fields, "from_a_later_release": [1]})
    Draft202012Validator.check_schema(validator("claim").schema)


def test_a_record_with_any_one_field_changed_is_judged_as_the_product_judges_it(records):
    tried, verdicts, disagreements = set(), set(), []
    for fields in records:
        kind = fields["type"]
        schema = validator(kind).schema
        # The rules across fields depend on these, so each combination is tried anew.
        case = kind, fields["at"] is None, fields.get("capture"), fields.get("outcome")
        crossing = ("at", "origin", "capture", "outcome", "exit_code")
        own = [((case if f in crossing else kind, f), (f,)) for f in schema["properties"]]
        for place, path in (*own, *places(schema, fields, schema["$defs"])):
            for new in () if place in tried else ODD:
                altered = changed(fields, path, new)
                verdicts.add(ours := product_accepts(kind, altered))
                theirs = validator(kind).is_valid(altered)
                if ours != theirs and not (theirs and is_backwards(altered)):
                    disagreements.append(f"{kind} {path} = {new!r}: the schema says {theirs}")
            tried.add(place)
    assert not disagreements, "\n".join(disagreements)
    assert verdicts == {True, False}
    nested = {name for kind in all_record_types() for name in validator(kind).schema["$defs"]}
    assert nested <= {name for name, _ in tried}
