"""Answers as one JSON object: ``output_schema``, ``not_compared`` and ``twin``."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_sopbench.answers import canonical
from pytest_sopbench.answers.literals import parse_literal
from pytest_sopbench.checks.answer import AnswerCheck, Leeway
from pytest_sopbench.checks.differences import JsonPath, path_text
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.checks.structured import StructuredCheck
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.json_data import compact_json, plain, shorten
from pytest_sopbench.core.prompt import answer_request
from pytest_sopbench.core.suite import Case, Check, Suite
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.loaders.native.cases import case_error, id_text
from pytest_sopbench.loaders.native.columns import made_private
from pytest_sopbench.loaders.native.settings import nearest
from pytest_sopbench.loaders.native.source import Source

_FAULTS_SHOWN = 3
# This is in every recording, so it must not change.
_REQUEST = "End your last reply with exactly one JSON object that satisfies this JSON Schema:"


def extend(suite: Suite, source: Source) -> Suite:
    schema = _read_schema(source) if "output_schema" in source.settings else None
    if schema:
        suite = _under_schema(suite, source, schema)
    else:
        source.settings.require("outputs")
    suite, twins = _twins(suite, source) if "twin" in source.settings else (suite, {})
    check = StructuredCheck(_leeway_of(suite), schema, _ignored(suite, source, schema), twins)
    cases = tuple(_compared(case, check) for case in suite.cases)
    if suite.outputs and not cases[0].expected:
        raise source.settings.error("not_compared", "no output is left to compare", "Take one off this list.")
    notes = _notes(cases, schema) if schema else ()
    return replace(suite, cases=cases, checks=_with_answer_check(suite, check), notes=(*suite.notes, *notes))


def _twins(suite: Suite, source: Source) -> tuple[Suite, dict[str, str]]:
    suite, column = made_private(suite, source, source.settings, "twin", id_text)
    ids = {case.id for case in suite.cases}
    for case in suite.cases:
        if (twin := case.private[column]) and twin not in ids:
            fix = "Write the id of the plainly worded case, or leave it blank."
            raise case_error(source, case, f"{column} is {twin!r}, and no case has that id", fix)
    named = ((case.id, case.private[column]) for case in suite.cases)
    return suite, {case_id: twin for case_id, twin in named if twin not in ("", case_id)}


def _ignored(suite: Suite, source: Source, schema: OutputSchema | None) -> tuple[str, ...]:
    written = source.settings.texts("not_compared")
    if not written:
        return ()
    known = set(schema.names if schema else ())
    for case in suite.cases:
        for path in _key_paths({name: _parsed_cell(cell) for name, cell in case.expected.items()}, ()):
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
        expected |= check.comparer(name).compared_part({name: cell if check.schema else _parsed_cell(cell)})
    return replace(case, expected=expected)


def _notes(cases: tuple[Case, ...], schema: OutputSchema) -> Iterator[str]:
    if not cases[0].expected:
        yield "No outputs are named, so any answer that satisfies the schema is right."
    first = {compact_json(case.expected): case for case in reversed(cases)}
    faults = []
    for case in reversed(first.values()):
        if path := _forbidden(case, schema):
            faults.append(f"{case.id} at {path_text(path)}")
    if faults:
        yield f"Expected values that break the schema: {listed(faults, _FAULTS_SHOWN)}."


def _forbidden(case: Case, schema: OutputSchema) -> JsonPath:
    """Where a label holds what no valid reply can. A label need not be a whole answer."""
    given = {name: value for name, value in case.expected.items() if value != ""}
    paths = (tuple(error.path) for error in schema.errors(given) if error.validator != "required")
    return next(filter(None, paths), ())


def _leeway_of(suite: Suite) -> Mapping[str, Leeway]:
    return next((other.leeway for other in suite.checks if isinstance(other, AnswerCheck)), {})


def _with_answer_check(suite: Suite, check: AnswerCheck) -> tuple[Check, ...]:
    return (check, *(other for other in suite.checks if not isinstance(other, AnswerCheck)))


def _read_schema(source: Source) -> OutputSchema:
    settings = source.settings
    written = settings.values["output_schema"]
    origin = f"{source.path}, output_schema"
    if isinstance(written, dict):
        document = plain(written)
    elif isinstance(written, str) and written.lstrip().startswith("{"):
        try:
            document = json.loads(written)
        except ValueError as error:
            raise SuiteError(f"{origin}: not valid JSON ({error}). Correct it there.") from None
    else:
        path = source.folder / settings.text("output_schema", "")
        document, origin = read_json(path, source.decoder), str(path)
    fix = 'Write {"type": "object", "properties": {...}}, with a property for each output.'
    if not isinstance(document, dict):
        raise SuiteError(f"{origin}: a schema is a JSON object. {fix}")
    schema = OutputSchema(document, origin)
    schema.verify()
    if "object" not in document.get("type", "object"):
        raise SuiteError(f"{origin}, at $.type: the answer must be an object. {fix}")
    return schema


def _under_schema(suite: Suite, source: Source, schema: OutputSchema) -> Suite:
    suite = _spread(suite, source, schema)
    for name in suite.outputs:
        source.settings.check_name("outputs", name, schema.names, "the schema has no property")
    lead = answer_request(()) if suite.instruction is None else suite.instruction
    instruction = f"{lead}\n{_REQUEST}\n{compact_json(schema.document)}".lstrip()
    known: dict[tuple[str, str], Any] = {}

    def typed(case: Case, name: str, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if (name, cell) not in known:
            known[name, cell] = _typed(cell, name, schema, source, case)
        return known[name, cell]

    cases = []
    for case in suite.cases:
        expected = {name: typed(case, name, cell) for name, cell in case.expected.items()}
        cases.append(replace(case, expected=expected))
    return replace(suite, cases=tuple(cases), instruction=instruction)


def _spread(suite: Suite, source: Source, schema: OutputSchema) -> Suite:
    """One output that is no property of the schema is a column of whole answers."""
    if len(suite.outputs) != 1 or (column := suite.outputs[0]) in schema.names:
        return suite
    answers = [_parsed_cell(case.expected[column]) for case in suite.cases]
    if not any(isinstance(answer, dict) and answer for answer in answers):
        return suite
    keys = tuple(dict.fromkeys(key for answer in answers if isinstance(answer, dict) for key in answer))
    cases = []
    for case, answer in zip(suite.cases, answers, strict=True):
        if not isinstance(answer, dict):
            raise _not_json(source, case, column)
        cases.append(replace(case, expected={key: answer.get(key, "") for key in keys}))
    check = AnswerCheck(dict.fromkeys(keys, _leeway_of(suite).get(column, Leeway())))
    return replace(suite, outputs=keys, cases=tuple(cases), checks=_with_answer_check(suite, check))


def _parsed_cell(cell: Any) -> Any:
    value = parse_literal(cell.strip()) if isinstance(cell, str) else cell
    return cell if isinstance(value, str) else value


def _typed(cell: str, name: str, schema: OutputSchema, source: Source, case: Case) -> Any:
    """The first reading of a cell that the schema allows under this name."""
    for reading in _readings(cell):
        if not any(list(error.path)[:1] == [name] for error in schema.errors({name: reading})):
            return reading
    value = _parsed_cell(cell)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        raise _not_json(source, case, name)
    return value


def _readings(cell: str) -> Iterator[Any]:
    yield _parsed_cell(cell)
    yield cell
    yield _scalar(cell)
    if not cell.lstrip().startswith(("[", "{")):
        items = [item.strip() for item in re.split(r"[,;\n]", cell) if item.strip()]
        yield items
        yield list(map(_scalar, items))


def _scalar(text: str) -> Any:
    """Reads ``1,200.50``, ``TRUE`` or a blank as the other checks do."""
    spelled = canonical(text)
    with suppress(ValueError):
        return json.loads(spelled) if spelled else None
    return text


def _not_json(source: Source, case: Case, name: str) -> SuiteError:
    value = shorten(repr(case.expected[name]), 60)
    cause = f"{name} is {value}, which is not the JSON that the schema asks for"
    return case_error(source, case, cause, "Check its quotes, commas and brackets.")
