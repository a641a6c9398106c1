import json

import pytest

from pytest_sopbench.loaders.native import load_native

SCHEMA = {
    "type": "object",
    "properties": {
        "step": {"type": "string"},
        "queue": {"$ref": "#/$defs/queue"},
        "refund": {
            "type": ["object", "null"],
            "properties": {"amount": {"type": "number", "multipleOf": 0.01}, "due": {"type": "string"}},
        },
        "items": {"type": "array"},
        "count": {"type": "integer"},
        "urgent": {"type": "boolean"},
        "note": {"type": "string"},
    },
    "$defs": {"queue": {"anyOf": [{"enum": ["sales", "support"]}, {"type": "null"}]}},
    "required": ["step"],
    "additionalProperties": False,
}


@pytest.fixture
def make_suite(tmp_path):
    """Loads a suite of these cases: CSV text, or dicts of outputs. `schema=None` leaves the schema out."""

    def make(cases, settings="", schema=SCHEMA, outputs=None):
        if isinstance(cases, str):
            (tmp_path / "cases.csv").write_text(cases, encoding="utf-8")
            columns = cases.splitlines()[0].split(",")
        else:
            rows = [{"id": f"C{number}", **case} for number, case in enumerate(cases)]
            (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
            columns = list(rows[0])
        outputs = outputs or [name for name in columns if name not in ("id", "twin")]
        head = f'id = "id"\ninputs = ["id"]\noutputs = {json.dumps(outputs)}\n'
        if schema is not None:
            (tmp_path / "schema.json").write_text(json.dumps(schema))
            head += 'output_schema = "schema.json"\n'
        (tmp_path / "suite.toml").write_text(head + settings)
        (tmp_path / "sop.md").write_text("1. Decide.")
        return load_native(tmp_path / "suite.toml")

    return make
