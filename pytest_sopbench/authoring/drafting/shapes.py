"""The data that a model drafts. Each reader returns it checked, or raises ``Rejected``."""

import json
import keyword
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from pytest_sopbench.answers import json_objects
from pytest_sopbench.core.json_data import canonical_json, shorten
from pytest_sopbench.files.headings import heading_key

Json = dict[str, Any]

KIND_COLUMN = "case_kind"
TYPES: Mapping[str, Json] = {
    "text": {"type": "string", "maxLength": 20_000},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
}

_FAULTS_SHOWN = 10
# A pattern's $ would let a line break through.
_NAME = {"type": "string", "pattern": r"^[a-z][a-z0-9_]{0,47}(?![\s\S])"}
_ID = {"type": "string", "pattern": r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}(?![\s\S])"}
_WORDS = {"type": "string", "pattern": r"\S", "maxLength": 2000}


class Rejected(Exception):
    """What is wrong with a reply, in words that are sent back to the model."""

    def __init__(self, faults: Sequence[str]) -> None:
        shown = list(dict.fromkeys(faults))[:_FAULTS_SHOWN]
        super().__init__("\n".join(f"- {shorten(fault, 400)}" for fault in shown))


def reject(faults: Iterator[str]) -> None:
    if found := list(faults):
        raise Rejected(found)


@dataclass(frozen=True)
class Schema:
    """The columns of a case."""

    columns: tuple[Json, ...]

    def named(self, *roles: str) -> list[str]:
        return [column["name"] for column in self.columns if column["role"] in roles]

    @property
    def id(self) -> str:
        return self.named("id")[0]


def read_schema(reply: str) -> Schema:
    column = _record(
        name=_NAME,
        type={"enum": list(TYPES)},
        role={"enum": ["id", "input", "data", "output"]},
        description=_WORDS,
    )
    column["properties"]["values"] = {"type": "array", "items": {"type": "string"}}
    schema = Schema(tuple(_items(reply, "columns", column, 2, 100)))
    reject(_schema_faults(schema))
    return schema


def _schema_faults(schema: Schema) -> Iterator[str]:
    names = [column["name"] for column in schema.columns]
    yield from _repeats("column", list(map(heading_key, [*names, KIND_COLUMN])))
    if [column["type"] for column in schema.columns if column["role"] == "id"] != ["text"]:
        yield "exactly one column must have the role id, and its type must be text"
    if not schema.named("output"):
        yield "at least one column must have the role output"
    for column in schema.columns:
        if column.get("values") and column["type"] != "text":
            yield f"{column['name']} lists values, which only a text column may"


def read_tool_specs(reply: str) -> list[Json]:
    parameter = _record(name=_NAME, type={"enum": list(TYPES)}, description=_WORDS)
    spec = _record(name=_NAME, description=_WORDS, parameters={"type": "array", "items": parameter})
    specs = _items(reply, "tools", spec, 1, 40)
    reject(_spec_faults(specs))
    return specs


def _spec_faults(specs: Sequence[Json]) -> Iterator[str]:
    yield from _repeats("tool", [spec["name"] for spec in specs])
    for spec in specs:
        parameters = [parameter["name"] for parameter in spec["parameters"]]
        yield from _repeats(f"parameter of {spec['name']}", parameters)
        for name in (spec["name"], *parameters):
            if keyword.iskeyword(name) or name in ("ctx", "tool"):
                yield f"the name {name} is reserved"


def read_cases(reply: str, schema: Schema, count: int, earlier: Sequence[Json]) -> list[Json]:
    """Fewer than were asked for will do, down to a half."""
    cells = {column["name"]: _cell(column) for column in schema.columns}
    cases = _items(reply, "cases", _record(**cells), (count + 1) // 2, 2 * count)
    reject(_case_faults([*earlier, *cases], schema))
    return [{name: case[name] for name in cells} for case in cases]


def _cell(column: Json) -> Json:
    if column["role"] == "id":
        return _ID
    cell = {"enum": column["values"]} if column.get("values") else TYPES[column["type"]]
    return cell if column["role"] == "output" else {"if": {"type": "null"}, "else": cell}


def _case_faults(cases: Sequence[Json], schema: Schema) -> Iterator[str]:
    yield from _repeats("id", [case[schema.id].lower() for case in cases])
    first: dict[str, str] = {}
    facts = schema.named("input", "data")
    for case in cases if facts else ():
        twin = first.setdefault(canonical_json([case[name] for name in facts]), case[schema.id])
        if twin != case[schema.id]:
            yield f"{case[schema.id]} has the same facts as {twin}"


def read_ambiguities(reply: str, clauses: Collection[str]) -> list[Json]:
    item = _record(clause={"enum": [*clauses, ""]}, question=_WORDS, assumed=_WORDS)
    return _items(reply, "ambiguities", item, 0, 100)


def _record(**properties: Json) -> Json:
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _items(reply: str, key: str, item: Json, least: int, most: int) -> list[Json]:
    """The list under ``key`` in the reply's last object that has one."""
    items = next((found[key] for found in reversed(json_objects(reply)) if key in found), None)
    if not isinstance(items, list):
        raise Rejected([f'the reply has no complete JSON object with a list under "{key}"'])
    if not least <= len(items) <= most:
        raise Rejected([f'"{key}" has {len(items)} items, and must have from {least} to {most}'])
    try:
        json.dumps(items, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, TypeError):
        raise Rejected([f'"{key}" holds a value that JSON does not allow, such as NaN']) from None
    validator = Draft202012Validator({"items": item}, format_checker=Draft202012Validator.FORMAT_CHECKER)
    reject(_worded(key, error) for error in validator.iter_errors(items))
    return items


def _worded(key: str, error: Any) -> str:
    """In our words, since they are recorded, and jsonschema's may change."""
    place, wanted, found = key + error.json_path[1:], error.validator_value, error.instance
    if error.validator == "required":
        return f"{place} lacks {', '.join(name for name in wanted if name not in found)}"
    if error.validator == "additionalProperties":
        return f"{place} must not have {canonical_json(sorted(found.keys() - error.schema['properties']))}"
    if error.validator == "pattern":
        wanted = re.sub(r"\(\?!.*", "$", wanted)
    return (
        f"{place} is {shorten(canonical_json(found), 80)}; its {error.validator} must be {json.dumps(wanted)}"
    )


def _repeats(kind: str, names: Sequence[str]) -> Iterator[str]:
    return (f"the {kind} {name} is already taken" for name, count in Counter(names).items() if count > 1)
