"""A database for each case, and the check on how the case leaves it."""

import json
import marshal
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pytest_sopbench.checks.state import StateCheck, overlaid, reference_state
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import plain, shorten
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.files.structured import read_json, read_toml
from pytest_sopbench.loaders.native.columns import made_private
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source

FreshState = Callable[[Case], dict[str, Any]]


def extend(suite: Suite, source: Source) -> Suite:
    # Unpacking bytes is several times faster than a deep copy.
    packed, tools_of, overlay = marshal.dumps(_database(source)), suite.tools, None
    if "case_state" in source.settings:
        suite, overlay = made_private(suite, source, source.settings, "case_state", _object)

    def fresh_state(case: Case) -> dict[str, Any]:
        if case.state is not None:
            return overlaid({}, case.state)
        return overlaid(marshal.loads(packed), case.private[overlay] if overlay else {})

    def tools(case: Case) -> ToolRegistry:
        registry = tools_of(case)
        registry.context.state = fresh_state(case)
        return registry

    suite = replace(suite, tools=tools)
    return _checked(suite, source, fresh_state) if "expected_state" in source.settings else suite


def _database(source: Source) -> Any:
    settings = source.settings
    if isinstance(settings.values.get("state"), dict):
        return plain(settings.values["state"])
    path = source.folder / settings.text("state", "state.json")
    if "state" not in settings and not path.is_file():
        return {}
    read = read_toml if path.suffix.lower() == ".toml" else read_json
    database = read(path, source.decoder)
    if not isinstance(database, dict):
        raise SuiteError(f'{path} does not hold an object. Put its content under a name: {{"orders": ...}}.')
    return plain(database)


def _object(cell: Any) -> dict[str, Any]:
    fix = 'Write it as {"orders": {"A1": {"status": "open"}}}, or leave it empty.'
    try:
        value = json.loads(cell.strip() or "{}", strict=False) if isinstance(cell, str) else cell
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not valid JSON ({error}). {fix}") from None
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"is {shorten(repr(value), 60)}, not a JSON object. {fix}")
    return value or {}


def _checked(suite: Suite, source: Source, fresh_state: FreshState) -> Suite:
    settings, key = _expectation(source.settings)
    expected: Callable[[Case, Episode], Any] = reference_state
    if settings.text(key, "reference") != "reference":
        suite, column = made_private(suite, source, settings, key, _object)
        whole = settings.flag("whole", False)

        def expected(case: Case, episode: Episode) -> Any:
            given = case.private[column]
            return given if whole and given else overlaid(fresh_state(case), given)

    elif suite.reference is None:
        raise settings.error(key, "the suite has no reference.py", "Add one, or name a column here.")
    check = StateCheck(expected, settings.texts("ignore"), settings.texts("unordered"))
    return replace(suite, checks=(*suite.checks, check))


def _expectation(settings: TomlTable) -> tuple[TomlTable, str]:
    """The table that describes the expected state, and its key that says where that comes from."""
    if not isinstance(settings.values["expected_state"], dict):
        return settings, "expected_state"
    table = settings.table("expected_state")
    table.allow("from", "whole", "ignore", "unordered")
    table.require("from")
    return table, "from"
