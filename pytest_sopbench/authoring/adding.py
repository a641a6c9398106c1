"""Makes a regression case of a logged conversation."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from pytest_sopbench.authoring.generating.appending import with_rows
from pytest_sopbench.authoring.generating.space import Cells, Space
from pytest_sopbench.checks.rules.rule import Rule
from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import SopError, SuiteError
from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.json_data import map_texts
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.atomic import rewrite
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.files.table import CaseTable
from pytest_sopbench.llm.cassettes.store import file_name
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.loaders.logs.conversation import LoggedConversation
from pytest_sopbench.loaders.logs.episodes import calls_of, users_turns
from pytest_sopbench.loaders.logs.rulebook import ANY_CASE, load_rulebook
from pytest_sopbench.loaders.native import suite_from
from pytest_sopbench.loaders.native.cases import (
    Columns,
    case_file,
    has_case_file,
    read_case_table,
    read_cases,
)
from pytest_sopbench.loaders.native.features.logged import FORMAT
from pytest_sopbench.loaders.native.settings import TomlTable, nearest
from pytest_sopbench.loaders.native.source import LOGGED_FOLDER, Source

_FIRST_KEYS = {"id": "id", "inputs": [], "user": "turns"}
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", dict: "object"}


@dataclass(frozen=True)
class AddedCase:
    """The new case's id, the files that were written, and what is left for a person to do."""

    id: str
    files: tuple[Path, ...]
    to_do: tuple[str, ...]


def add_case(
    path: Path, conversation: LoggedConversation, given: Mapping[str, str], redactor: Redactor, results: bool
) -> AddedCase:
    """Write nothing unless the suite loads with the new case, and its other cases stay as they are."""
    turns = [redactor.scrub(turn) for turn in users_turns(conversation)]
    if conversation.gap or not turns:
        raise SopError(f"{conversation.id} makes no case: {conversation.gap or 'no user speaks in it'}.")
    source, contents = Source(path), {}
    if has_case_file(source):
        cases_path, table = case_file(source), read_case_table(source)
    else:
        contents[path] = _with_first_keys(source)
        cases_path, table = source.folder / source.settings.text("cases", "cases.jsonl"), CaseTable((), ())
    space = Space(cases_path, table, table.columns or _headings(source.settings, given), (), None)
    known = map_texts(conversation.columns, redactor.scrub) | _conversation_cells(source.settings, turns)
    if id_column := source.settings.text("id", None):
        known[id_column] = conversation.id
    cells = _row(space, Columns(known), given)
    contents[cases_path], new_table = with_rows(source, space, [cells])
    case_id = _new_id(source, cases_path, table, new_table, conversation.id)

    to_do = list(_blanks(source.settings, cells))
    if results:
        rules = load_rulebook(path).suite
        document = _logged_results(conversation, rules, case_id)
        if document["results"] or document["tools"]:
            results_path = source.folder / LOGGED_FOLDER / f"{file_name(case_id)}.json"
            if results_path.exists():
                raise SopError(f"{results_path} is there already. Remove it, or give the case another id.")
            text = json.dumps(map_texts(document, redactor.scrub), indent=2, ensure_ascii=False)
            contents[results_path] = f"{text}\n".encode(errors="backslashreplace")
            to_do += _gaps_in_results(document, rules, source.settings, results_path)
    _write(contents)
    return AddedCase(case_id, tuple(contents), tuple(to_do))


def _with_first_keys(source: Source) -> bytes:
    """Give a suite of rules alone the keys that its first case needs, above all that it has."""
    settings = source.settings
    keys = {key: value for key, value in _FIRST_KEYS.items() if key not in settings}
    source.settings = TomlTable(source.path, {**keys, **settings.values})
    data = source.path.read_bytes()
    codec = source.decoder.codec(data)
    text = data.decode(codec)
    added = tomlkit.dumps(keys).replace("\n", "\r\n" if "\r\n" in text else "\n")
    return (added + text.removeprefix("\ufeff")).encode(codec)


def _user_columns(settings: TomlTable) -> dict[str, str]:
    """The columns of the user's ``opening``, ``turns`` and ``brief``, of those that the suite has."""
    if isinstance(settings.values.get("user"), str):
        return {"turns": settings.text("user", "")}
    user = settings.table("user")
    return {key: user.text(key, "") for key in ("opening", "turns", "brief") if key in user}


def _headings(settings: TomlTable, given: Mapping[str, str]) -> tuple[str, ...]:
    names = [name for key in ("id", "inputs", "outputs", "tags", "clauses") for name in settings.texts(key)]
    return tuple(dict.fromkeys([*names, *_user_columns(settings).values(), *given]))


def _conversation_cells(settings: TomlTable, turns: list[str]) -> Cells:
    columns, inputs = _user_columns(settings), settings.texts("inputs")
    if len(turns) > 1 and not {"turns", "brief"} & columns.keys():
        raise SuiteError(
            f"{settings.path}: the conversation has {len(turns)} turns of the user, and the suite has no "
            'place for them. Add a column "turns" to the cases, and turns = "turns" under [user].'
        )
    cells: Cells = {}
    if "opening" in columns:
        cells[columns["opening"]], turns = turns[0], turns[1:]
    elif not columns:
        # With no user, the only input beside the id can be nothing but the message.
        others = [name for name in inputs if name not in settings.texts("id")]
        return {others[0]: turns[0]} if len(others) == 1 else {}
    if "turns" in columns:
        cells[columns["turns"]] = turns
    if "brief" in columns:
        cells[columns["brief"]] = "\n".join(["Say these things in order, and then leave:", *turns])
    return cells


def _row(space: Space, known: Columns, given: Mapping[str, str]) -> Cells:
    by_key = {heading_key(heading): heading for heading in space.headings}
    cells = {name: space.cell(name, known.get(name, "")) for name in space.headings}
    for name, value in given.items():
        if heading_key(name) not in by_key:
            raise SopError(f"--set: {space.path} has no column {name!r}. {nearest(name, space.headings)}")
        cells[by_key[heading_key(name)]] = value.strip()
    return cells


def _new_id(source: Source, path: Path, old: CaseTable, new: CaseTable, name: str) -> str:
    source.settings = TomlTable(source.path, {**source.settings.values, "cases": path.name})
    source.table = old
    before = [case.id for case in read_cases(source)] if old.rows else []
    if name in before and name == new.rows[-1].cells.get(source.settings.text("id", "")):
        raise SopError(f"{path} has the case {name} already. For a second one, give another id with --set.")
    source.table = new
    fix = "Give the cells that it needs with --set COLUMN=VALUE."
    try:
        *others, added = suite_from(source).cases
    except SuiteError as error:
        raise SuiteError(f"nothing was written, since the suite would not load: {error} {fix}") from None
    if [case.id for case in others] != before:
        raise SuiteError(
            f"nothing was written, since the ids of the other cases in {path} would change. {fix}"
        )
    return added.id


def _blanks(settings: TomlTable, cells: Cells) -> Iterator[str]:
    blank = [name for name, cell in cells.items() if cell in ("", None)]
    outputs = [name for name in blank if name in settings.texts("outputs")]
    inputs = [name for name in blank if name in settings.texts("inputs")]
    if outputs:
        yield f"Fill in the right answer: {listed(outputs, 30)}."
    if inputs:
        yield f"Fill in what the agent is told: {listed(inputs, 30)}."
        if "id" not in settings:
            yield f"The id comes from the inputs. If it changes, change it in {LOGGED_FOLDER}/ too."
    if others := [name for name in blank if name not in (*outputs, *inputs)]:
        yield f"Fill in these columns, if tools or rules read them in this case: {listed(others, 30)}."


def _logged_results(conversation: LoggedConversation, suite: Suite, case_id: str) -> dict[str, Any]:
    own = suite.tools(ANY_CASE).tools
    calls = list(calls_of(conversation, own))
    results = []
    for call, asked in zip(calls, conversation.transcript.calls, strict=True):
        answer = getattr(asked, "result", None)
        if answer is not None:
            outcome = {"error": call.text} if answer.is_error else {"result": call.result}
            results.append({"tool": call.tool, "arguments": call.arguments, **outcome})
    tools = []
    for name in dict.fromkeys([*conversation.tools, *(call.tool for call in calls), *suite.agent_tools]):
        if name not in own:
            spec = conversation.tools.get(name)
            schema = spec.schema if spec and spec.schema else _schema_of(name, calls)
            tools.append({"name": name, "description": spec.description if spec else "", "schema": schema})
    return {"format": FORMAT, "case": case_id, "tools": tools, "results": results}


def _schema_of(name: str, calls: list[Call]) -> dict[str, Any]:
    """A log that does not describe a tool still shows the arguments that it was given."""
    properties = {}
    for call in calls:
        for argument, value in call.arguments.items() if call.tool == name else ():
            kind = _JSON_TYPES.get(type(value))
            properties[argument] = {"type": kind} if kind else {}
    return {"type": "object", "properties": properties}


def _gaps_in_results(
    document: dict[str, Any], suite: Suite, settings: TomlTable, path: Path
) -> Iterator[str]:
    needed: list[str] = []
    for check in suite.checks:
        if isinstance(check, Rule):
            needed += check.after.tools if check.after else ()
            needed += [check.pattern.tool] if check.required else ()
    answered = {result["tool"] for result in document["results"]}
    codeless = {tool["name"] for tool in document["tools"]}
    if suite.agent_tools:
        yield (
            "If the agent runs its own tools, put this conversation's records in their test data: "
            f"only calls to task.tools get the results in {path.name}."
        )
    if missing := [name for name in dict.fromkeys(needed) if name in codeless - answered]:
        yield (
            f"In {path}, add a result for each of these that a right agent would call, "
            f"and its arguments if its schema has none: {listed(missing, 30)}."
        )
    if "expected_state" in settings and answered:
        yield f"A logged result changes no state. In {path}, remove those of the tools that write."


def _write(contents: Mapping[Path, bytes]) -> None:
    try:
        for path in contents:
            if path.exists():
                # Replacing a file needs no right to write to it, and a read-only file is to stay as it is.
                path.open("ab").close()
        for path, content in contents.items():
            rewrite(path, content)
    except OSError as error:
        raise SuiteError(
            f"{error.filename} cannot be written: {error.strerror}. "
            "Close it elsewhere, or change its permissions."
        ) from None
