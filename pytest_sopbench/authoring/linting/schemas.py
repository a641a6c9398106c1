"""``schema-mismatch`` and ``provider-limit``."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable

from pytest_sopbench.authoring.linting.evidence import (
    Evidence,
    Problem,
    arguments_for,
    attempt,
    case_ids,
    coerced,
    error_if,
    placeholder,
    properties_of,
    required_of,
    values_of,
)
from pytest_sopbench.authoring.linting.tools import complaint
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.core.json_data import canonical_json, shorten
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.declare import PORTABLE_NAME

MAX_TOOLS = 128

_PORTABLE_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_WRONG_SIGNATURE = re.compile(r"TypeError: .*?\(\) (got an unexpected keyword|missing \d+ required)")


def _validator(spec: ToolSpec) -> Any:
    """Raises ``SchemaError`` for a schema that is valid under neither draft."""
    kind: Any = Draft202012Validator
    try:
        kind.check_schema(spec.schema)
    except SchemaError:
        kind = Draft7Validator
        kind.check_schema(spec.schema)
    # With a registry of its own, a $ref is never fetched from the network.
    return kind(spec.schema, registry=Registry())


def broken_by_cases(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    """One finding for each argument, however many tools share it."""
    tools: defaultdict[str, list[str]] = defaultdict(list)
    cases: defaultdict[str, dict[str, tuple[Case, str]]] = defaultdict(dict)
    values = [values_of(case) for case in suite.cases]
    for name, tool in evidence.tools.items():
        sent = list(_reference_arguments(suite, evidence, tool.spec))
        offered = (
            (case, arguments_for(tool.spec, cells)) for case, cells in zip(suite.cases, values, strict=True)
        )
        for case, argument, fault in _faults(tool.spec, sent or list(offered), whole=bool(sent)):
            tools[argument].append(name)
            cases[argument].setdefault(case.id, (case, fault))
    for argument, names in tools.items():
        broken = list(cases[argument].values())
        message = (
            f"{argument or 'The call'} breaks the schema of {listed(list(dict.fromkeys(names)), 3)} in "
            f"{len(broken)} of {counted(len(suite.cases), 'case')} ({case_ids(case for case, _ in broken)}): "
            f"{shorten(broken[0][1], 120)}. Correct the schema or the cases."
        )
        is_enforced = any(evidence.tools[name].parameters for name in names)
        severity = error_if(is_enforced or len(broken) == len(suite.cases))
        yield Problem("schema-mismatch", severity, message, argument or names[0])


def _reference_arguments(
    suite: Suite, evidence: Evidence, spec: ToolSpec
) -> Iterator[tuple[Case, Mapping[str, Any]]]:
    schemas = properties_of(spec)
    for case in suite.cases:
        for call in evidence.episodes[case.id].calls(spec.name) if case.id in evidence.episodes else ():
            # A tool that takes None for an optional argument does not say so in its schema.
            given = {name: value for name, value in call.arguments.items() if value is not None or call.error}
            typed = {name: coerced(value, schemas.get(name, {})) for name, value in given.items()}
            yield case, given if call.error else typed


def _faults(
    spec: ToolSpec, sent: list[tuple[Case, Mapping[str, Any]]], whole: bool
) -> Iterator[tuple[Case, str, str]]:
    """Unless the arguments are a ``whole`` call, those that are absent are no fault."""
    seen: dict[str, list[Any]] = {}
    try:
        validator = _validator(spec)
        for case, arguments in sent:
            if (key := canonical_json(arguments)) not in seen:
                seen[key] = [error for error in validator.iter_errors(arguments) if whole or error.path]
            for error in seen[key]:
                yield case, str(error.path[0]) if error.path else "", error.message
    except (SchemaError, Unresolvable, re.error):
        return  # provider_limits reports an invalid schema.


def unlike_the_code(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    """A schema that was written apart from its function may allow calls that the function does not."""
    for name, tool in evidence.tools.items():
        traced = sorted(evidence.calls_of(name), key=lambda pair: pair[1].error)
        if tool.parameters is not None or not traced:
            continue
        trace, call = traced[0]
        most = {key: placeholder(schema) for key, schema in properties_of(tool.spec).items()} | {
            **call.arguments
        }
        least = {key: most[key] for key in required_of(tool.spec)}
        others = (arguments for arguments in (most, least) if arguments != call.arguments)
        for tried in (call, *(attempt(suite.tools(trace.case), name, other) for other in others)):
            if tried.error and _WRONG_SIGNATURE.match(complaint(tried)):
                fault = complaint(tried).partition("() ")[2]
                message = f"{name} refuses a call that its schema allows ({fault}). Make the two agree."
                yield Problem("schema-mismatch", "error", message, name)
                break


def provider_limits(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    for name, tool in evidence.tools.items():
        for fault in _refused(tool.spec):
            yield Problem("provider-limit", "error", f"{name}: {fault}", name)
    if (count := len(suite.tools(suite.cases[0]).tools)) > MAX_TOOLS:
        message = f"There are {count} tools, and OpenAI takes {MAX_TOOLS} at most. Remove some to run there."
        yield Problem("provider-limit", "warning", message)


def _refused(spec: ToolSpec) -> Iterator[str]:
    if not PORTABLE_NAME.fullmatch(spec.name):
        yield "Bedrock and OpenAI refuse the name. Use 1 to 64 ASCII letters, digits, _ or -."
    if not spec.description:
        yield "Bedrock refuses an empty description. Write one."
    if spec.schema.get("type") != "object":
        yield 'providers refuse a schema whose root is not an object. Give it "type": "object".'
    for keyword in ("oneOf", "anyOf", "allOf"):
        if keyword in spec.schema:
            yield f"Anthropic refuses {keyword} at the root of a schema. Move it into a property."
    for key in properties_of(spec):
        if not _PORTABLE_KEY.fullmatch(key):
            yield f"Anthropic refuses the argument {key!r}. Use 1 to 64 ASCII letters, digits, _, . or -."
    try:
        _validator(spec)
    except SchemaError as error:
        yield f"the schema is invalid at {error.json_path}: {shorten(error.message, 120)}. Correct it."
