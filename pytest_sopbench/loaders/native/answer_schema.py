"""A suite's ``output_schema``: reading it, and reading the labels as it types them."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_sopbench.answers import canonical
from pytest_sopbench.answers.literals import parse_literal
from pytest_sopbench.checks.answer import AnswerCheck, Leeway
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import compact_json, plain, shorten
from pytest_sopbench.core.prompt import answer_request
from pytest_sopbench.core.suite import Case, Check, Suite
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.loaders.native.cases import case_file
from pytest_sopbench.loaders.native.settings import nearest
from pytest_sopbench.loaders.native.source import Source

# This is in every recording, so it must not change.
_REQUEST = "End your last reply with exactly one JSON object that satisfies this JSON Schema:"


def leeway_of(suite: Suite) -> Mapping[str, Leeway]:
    return next((each.leeway for each in suite.checks if isinstance(each, AnswerCheck)), {})


def with_answer_check(suite: Suite, check: AnswerCheck) -> tuple[Check, ...]:
    return (check, *(each for each in suite.checks if not isinstance(each, AnswerCheck)))


def read_schema(source: Source) -> OutputSchema:
    settings = source.settings
    written = settings.values["output_schema"]
    if isinstance(written, dict):
        document, origin = plain(written), f"{source.path}, output_schema"
    elif isinstance(written, str) and written.lstrip().startswith("{"):
        origin = f"{source.path}, output_schema"
        try:
            document = json.loads(written)
        except ValueError as error:
            raise SuiteError(f"{origin}: not valid JSON ({error}). Correct it there.") from None
    else:
        path = source.folder / settings.text("output_schema", "")
        document, origin = read_json(path), str(path)
    fix = 'Write {"type": "object", "properties": {...}}, with a property for each output.'
    if not isinstance(document, dict):
        raise SuiteError(f"{origin}: a schema is a JSON object. {fix}")
    schema = OutputSchema(document, origin)
    schema.verify()
    if "object" not in document.get("type", "object"):
        raise SuiteError(f"{origin}, at $.type: the answer must be an object. {fix}")
    return schema


def under_schema(suite: Suite, source: Source, schema: OutputSchema) -> Suite:
    suite = _spread(suite, source, schema)
    for name in suite.outputs:
        if name not in schema.names:
            cause = f"the schema has no property {name!r}"
            raise source.settings.error("outputs", cause, nearest(name, schema.names))
    lead = answer_request(()) if suite.instruction is None else suite.instruction
    instruction = f"{lead}\n{_REQUEST}\n{compact_json(schema.document)}".lstrip()
    known: dict[tuple[str, str], Any] = {}

    def typed(case: Case, name: str, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if (name, cell) not in known:
            known[name, cell] = _typed(cell, name, schema, source, case)
        return known[name, cell]

    cases = (
        replace(case, expected={name: typed(case, name, cell) for name, cell in case.expected.items()})
        for case in suite.cases
    )
    return replace(suite, cases=tuple(cases), instruction=instruction)


def _spread(suite: Suite, source: Source, schema: OutputSchema) -> Suite:
    """One output that is no property of the schema is a column of whole answers."""
    if len(suite.outputs) != 1 or (column := suite.outputs[0]) in schema.names:
        return suite
    answers = [parsed_cell(case.expected[column]) for case in suite.cases]
    if not any(isinstance(answer, dict) and answer for answer in answers):
        return suite
    for case, answer in zip(suite.cases, answers, strict=True):
        if not isinstance(answer, dict):
            raise _not_json(source, case, column)
    keys = tuple(dict.fromkeys(key for answer in answers for key in answer))
    cases = (
        replace(case, expected={key: answer.get(key, "") for key in keys})
        for case, answer in zip(suite.cases, answers, strict=True)
    )
    leeway = dict.fromkeys(keys, leeway_of(suite).get(column, Leeway()))
    return replace(
        suite, outputs=keys, cases=tuple(cases), checks=with_answer_check(suite, AnswerCheck(leeway))
    )


def parsed_cell(cell: Any) -> Any:
    value = parse_literal(cell.strip()) if isinstance(cell, str) else cell
    return cell if isinstance(value, str) else value


def _typed(cell: str, name: str, schema: OutputSchema, source: Source, case: Case) -> Any:
    """The first reading of a cell that the schema allows under this name."""
    for reading in _readings(cell):
        if not any(list(error.path)[:1] == [name] for error in schema.errors({name: reading})):
            return reading
    value = parsed_cell(cell)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        raise _not_json(source, case, name)
    return value


def _readings(cell: str) -> Iterator[Any]:
    yield parsed_cell(cell)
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
    return SuiteError(
        f"{case_file(source)}, {case.place}: {name} is {shorten(repr(case.expected[name]), 60)}, "
        "which is not the JSON that the schema asks for. Check its quotes, commas and brackets."
    )
