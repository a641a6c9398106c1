"""Answers as one JSON object: ``output_schema``, ``not_compared`` and ``twin``."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pytest_sopbench.checks.differences import JsonPath, path_text
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.checks.structured import StructuredCheck
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.loaders.native.answer_schema import (
    leeway_of,
    parsed_cell,
    read_schema,
    under_schema,
    with_answer_check,
)
from pytest_sopbench.loaders.native.cases import case_file
from pytest_sopbench.loaders.native.private_columns import made_private
from pytest_sopbench.loaders.native.settings import nearest
from pytest_sopbench.loaders.native.source import Source

_FAULTS_SHOWN = 3


def extend(suite: Suite, source: Source) -> Suite:
    schema = read_schema(source) if "output_schema" in source.settings else None
    if schema:
        suite = under_schema(suite, source, schema)
    else:
        source.settings.require("outputs")
    suite, twins = _twins(suite, source) if "twin" in source.settings else (suite, {})
    check = StructuredCheck(leeway_of(suite), schema, _ignored(suite, source, schema), twins)
    cases = tuple(_compared(case, check) for case in suite.cases)
    if suite.outputs and not cases[0].expected:
        raise source.settings.error("not_compared", "no output is left to compare", "Take one off this list.")
    notes = _notes(cases, schema) if schema else ()
    return replace(suite, cases=cases, checks=with_answer_check(suite, check), notes=(*suite.notes, *notes))


def _twins(suite: Suite, source: Source) -> tuple[Suite, dict[str, str]]:
    suite, column = made_private(
        suite, source, source.settings, "twin", lambda cell: "" if cell is None else str(cell).strip()
    )
    ids = {case.id for case in suite.cases}
    for case in suite.cases:
        if (twin := case.private[column]) and twin not in ids:
            raise SuiteError(
                f"{case_file(source)}, {case.place}: {column} is {twin!r}, and no case has that id. "
                "Write the id of the plainly worded case, or leave it blank."
            )
    named = ((case.id, case.private[column]) for case in suite.cases)
    return suite, {case_id: twin for case_id, twin in named if twin not in ("", case_id)}


def _ignored(suite: Suite, source: Source, schema: OutputSchema | None) -> tuple[str, ...]:
    written = source.settings.texts("not_compared")
    if not written:
        return ()
    known = set(schema.names if schema else ())
    for case in suite.cases:
        for path in _key_paths({name: parsed_cell(cell) for name, cell in case.expected.items()}, ()):
            known |= {path[-1], ".".join(path)}
    names = [name if name in known else re.sub(r"^\$\.|\[\*?\]", "", name) for name in written]
    for name in names:
        if name not in known and not known.issuperset(name.split(".")):
            raise source.settings.error("not_compared", f"no answer has a key {name!r}", nearest(name, known))
    return tuple(names)


def _key_paths(value: Any, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield (*above, key)
            yield from _key_paths(item, (*above, key))
    elif isinstance(value, list):
        for item in value:
            yield from _key_paths(item, above)


def _compared(case: Case, check: StructuredCheck) -> Case:
    """With only the compared part left, cases that one answer would pass share a label: the floor."""
    expected: dict[str, Any] = {}
    for name, cell in case.expected.items():
        expected |= check.comparer(name).compared_part({name: cell if check.schema else parsed_cell(cell)})
    return replace(case, expected=expected)


def _notes(cases: tuple[Case, ...], schema: OutputSchema) -> Iterator[str]:
    if not cases[0].expected:
        yield "No outputs are named, so any answer that satisfies the schema is right."
    first = {compact_json(case.expected): case for case in reversed(cases)}
    faults = [
        f"{case.id} at {path_text(path)}"
        for case in reversed(first.values())
        if (path := _forbidden(case, schema))
    ]
    if faults:
        yield f"Expected values that break the schema: {listed(faults, _FAULTS_SHOWN)}."


def _forbidden(case: Case, schema: OutputSchema) -> JsonPath:
    """Where a label holds what no valid reply can. A label need not be a whole answer."""
    given = {name: value for name, value in case.expected.items() if value != ""}
    paths = (tuple(error.path) for error in schema.errors(given) if error.validator != "required")
    return next(filter(None, paths), ())
