"""A user for the agent to talk to: turns from a column, or a model that is given a brief."""

import json
import re
from dataclasses import replace
from typing import Any

from pytest_sopbench.core.messages import Model
from pytest_sopbench.core.suite import Case, Suite, User
from pytest_sopbench.llm.models import NoModel
from pytest_sopbench.loaders.native.cases import case_error
from pytest_sopbench.loaders.native.columns import column_named, made_private
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source
from pytest_sopbench.runner.users import leaving_with_result, played_by, scripted

_MAX_TURNS = 8


def extend(suite: Suite, source: Source) -> Suite:
    settings, turns_key = _described(source.settings)
    opening = column_named(suite, settings, "opening") if "opening" in settings else None
    turns = brief = None
    if turns_key in settings:
        suite, turns = made_private(suite, source, settings, turns_key, _turns)
    if "brief" in settings:
        suite, brief = made_private(suite, source, settings, "brief", _brief)
    persona, limit = settings.text("persona", ""), settings.integer("max_turns", None)

    def opened(case: Case) -> Case:
        first = case.data.get(opening) if opening else next(iter(case.private[turns or ""]), None)
        if first is None or not str(first).strip():
            raise case_error(source, case, f"{opening or turns} is empty", "Write what the user says first.")
        return replace(case, message=str(first))

    def script(case: Case) -> tuple[str, ...]:
        return tuple(case.private[turns][0 if opening else 1 :][:limit]) if turns else ()

    def user(case: Case, model: Model) -> User:
        # The script stands in where there is no model, so that the reference agent can still converse.
        if brief and not (turns and isinstance(model, NoModel)):
            told = f"{persona}\n\n{case.private[brief]}".strip()
            speaker = played_by(model, told, _MAX_TURNS if limit is None else limit)
        else:
            speaker = scripted(script(case))
        return leaving_with_result(speaker, suite)

    def scripted_turns(case: Case) -> int | None:
        return None if brief else 1 + len(script(case))

    return replace(suite, cases=tuple(map(opened, suite.cases)), user=user, scripted_turns=scripted_turns)


def _described(settings: TomlTable) -> tuple[TomlTable, str]:
    """The table that describes the user, and its key that names the column of turns."""
    if isinstance(settings.values["user"], str):
        return settings, "user"
    table = settings.table("user")
    table.allow("opening", "turns", "brief", "persona", "max_turns")
    if "turns" not in table:
        table.require("opening")
    if "persona" in table:
        table.require("brief")
    return table, "turns"


def _turns(cell: Any) -> tuple[str, ...]:
    """A JSON list of texts, or one turn to a line."""
    if isinstance(cell, str) and re.match(r"""\s*\[\s*["'“{\]]""", cell):
        try:
            cell = json.loads(cell, strict=False)
        except ValueError as error:
            raise ValueError(f'is not valid JSON ({error}). Write it as ["First turn", "Second"].') from None
    turns = cell if isinstance(cell, list) else [] if cell is None else str(cell).splitlines()
    if isinstance(cell, dict) or not all(isinstance(turn, str) for turn in turns):
        raise ValueError('holds more than text. Write it as ["First turn", "Second"].')
    return tuple(turn.strip() for turn in turns if turn.strip())


def _brief(cell: Any) -> str:
    if not cell or not str(cell).strip():
        raise ValueError("is empty. Write what the user wants and knows.")
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
