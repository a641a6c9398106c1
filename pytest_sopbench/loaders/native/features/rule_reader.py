"""The parts that rules and actions share in ``suite.toml``, checked against the suite as they are read."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import ModuleType
from typing import Any

from pytest_sopbench.answers import matches
from pytest_sopbench.checks.constraints import Constraint, predicate
from pytest_sopbench.checks.rules.conditions import (
    BOUNDS,
    CallPattern,
    Column,
    Condition,
    Conditions,
    Scope,
    as_number,
)
from pytest_sopbench.checks.rules.phrases import Phrase, Phrases, normalised
from pytest_sopbench.checks.rules.prerequisites import Prerequisite, Prerequisites, UserSays
from pytest_sopbench.checks.rules.rule import RuleInfo
from pytest_sopbench.core.clauses import clauses_of, ids_by_name
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.loaders.native.settings import TomlTable, nearest
from pytest_sopbench.loaders.native.source import Source

COMMON_KEYS = ("when", "unless", "name", "clause", "critical")
SHARED_KEYS = ("call", "arguments", *COMMON_KEYS, "same_reply")


class RuleReader:
    """Knows the suite's tools, columns and clauses, and refuses any other name."""

    def __init__(self, suite: Suite, source: Source) -> None:
        self.suite, self.source = suite, source

    @cached_property
    def parameters(self) -> dict[str, Mapping[str, Any] | None]:
        """The schemas of each tool's arguments; ``None`` where they are not known."""
        own = dict.fromkeys(self.source.settings.texts("agent_tools"))
        specs = self.suite.tools(self.suite.cases[0]).specs
        return {**own, **{spec.name: spec.schema.get("properties") for spec in specs}}

    @cached_property
    def clauses(self) -> list[str]:
        return list(ids_by_name(clauses_of(self.suite.sop, self.suite.procedures)))

    def tool(self, table: TomlTable, key: str, name: str) -> str:
        if name not in self.parameters:
            fix = f"{nearest(name, self.parameters)} If the agent brings it, list it in agent_tools."
            raise table.error(key, f"there is no tool {name!r}", fix)
        return name

    def label(self, table: TomlTable, tool: str) -> RuleInfo:
        value = table.values.get("clause")
        clause = str(value) if type(value) is int else table.text("clause", None)
        self._check_clause(table, "clause", clause)
        return RuleInfo(tool, table.text("name", None), clause, table.flag("critical", False))

    def scope(self, table: TomlTable) -> Scope:
        scope = Scope(self.conditions(table, "when"), self.conditions(table, "unless"))
        for key, conditions in (("when", scope.when), ("unless", scope.unless)):
            for condition in conditions:
                column = self._column(table, key, condition.name)
                if condition.relation in BOUNDS:
                    self._check_numbers(table, key, column)
        return scope

    def pattern(self, table: TomlTable, tool: str) -> CallPattern:
        """``arguments`` holds conditions, or lists the arguments that equal the column of their name."""
        if isinstance(table.values.get("arguments"), list | str):
            columns = (self._column(table, "arguments", name) for name in table.texts("arguments"))
            conditions = tuple(Condition(column.name, "is", (column,)) for column in columns)
        else:
            conditions = self.conditions(table, "arguments")
        for condition in conditions:
            self._check_argument(table, "arguments", tool, condition.name)
            self._check_values(table, tool, condition)
        return CallPattern(tool, conditions)

    def conditions(self, table: TomlTable, key: str) -> Conditions:
        named = table.table(key)
        return tuple(condition for name in named for condition in self._conditions_on(named, name))

    def prerequisites(self, table: TomlTable, key: str, later: str) -> Prerequisites:
        """A name, ``{call = ...}``, ``{any = [...]}``, ``{all = [...]}``, or a list, which means all."""
        value = table.values[key]
        items = value if isinstance(value, list) else [value]
        if not items:
            raise table.error(key, "the list is empty", "Name a tool, or remove the key.")
        parts = (self._prerequisite(table, key, at, item, later) for at, item in enumerate(items, 1))
        return Prerequisites(tuple(parts), any_one=key == "any")

    def phrases(self, table: TomlTable, key: str) -> Phrases:
        """Text, ``{regex = ...}``, ``{column = ...}``, ``{any = [...]}``, or a list, which means all."""
        value = table.values[key]
        items = value if isinstance(value, list) else [value]
        if not items:
            raise table.error(key, "the list is empty", "Write a phrase, or remove the key.")
        parts = (self._phrase(table, key, at, item) for at, item in enumerate(items, 1))
        return Phrases(tuple(parts), any_one=key == "any")

    def constraint(self, table: TomlTable, key: str) -> Constraint:
        found = self.python(table, key, table.text(key, ""))
        tree = found if isinstance(found, Constraint) else predicate(found)
        for leaf in tree.leaves:
            self._check_clause(table, key, leaf.clause)
        return tree

    def python(self, table: TomlTable, key: str, name: str) -> Any:
        """What ``file.name`` or ``file:name`` names in the folder; a bare name is in ``checks.py``."""
        *file, attribute = re.split(r"(?:\.py)?[.:]+", name, maxsplit=1)
        values = vars(self.module(table, key, file[0] if file else "checks"))
        if not callable(values.get(attribute)):
            known = [item for item, value in values.items() if callable(value) and not item.startswith("_")]
            raise table.error(key, f"{name!r} is not a function or a constraint", nearest(attribute, known))
        return values[attribute]

    def module(self, table: TomlTable, key: str, file: str) -> ModuleType:
        if not self.source.modules.has(file):
            raise table.error(key, f"the suite has no {file}.py", 'Add it, or write "FILE.NAME".')
        return self.source.modules.load(file)

    def _phrase(self, table: TomlTable, key: str, at: int, item: Any) -> Phrase | Phrases:
        if isinstance(item, str):
            if not normalised(item).strip():
                raise table.error(key, "a phrase is empty", "Write the words, or remove it.")
            return Phrase(item)
        if not isinstance(item, dict) or len(item) != 1:
            fix = 'Write text in quotes, {regex = "..."}, {column = "NAME"} or {any = ["a", "b"]}.'
            raise table.error(key, f"{item!r} is the wrong kind of value", fix)
        inner = TomlTable(table.path, item, f"{table.place}{key}[{at}].")
        inner.allow("regex", "column", "any", "all")
        if "regex" in inner:
            return Phrase(_regex(inner))
        if "column" in inner:
            return Phrase(self._column(inner, "column", inner.text("column", "")))
        return self.phrases(inner, next(iter(inner)))

    def _prerequisite(
        self, table: TomlTable, key: str, at: int, item: Any, later: str
    ) -> Prerequisite | UserSays | Prerequisites:
        if isinstance(item, str):
            return Prerequisite(CallPattern(self.tool(table, key, item)))
        if not isinstance(item, dict):
            fix = 'Write a tool\'s name, {any = ["a", "b"]} or {all = ["a", "b"]}.'
            raise table.error(key, f"{item!r} is the wrong kind of value", fix)
        inner = TomlTable(table.path, item, f"{table.place}{key}[{at}].")
        if len(item) == 1 and (word := next(iter(item))) in ("any", "all"):
            return self.prerequisites(inner, word, later)
        if "user_says" in inner:
            inner.allow("user_says")
            return UserSays(self.phrases(inner, "user_says"))
        inner.allow("call", "same", "arguments", "result", "user_says")
        inner.require("call")
        tool = self.tool(inner, "call", inner.text("call", ""))
        same = self._same(inner, tool, later) if "same" in inner else None
        return Prerequisite(self.pattern(inner, tool), same, self.conditions(inner, "result"))

    def _same(self, table: TomlTable, earlier: str, later: str) -> dict[str, str]:
        if isinstance(table.values["same"], dict):
            pairs = {name: table.table("same").text(name, "") for name in table.table("same")}
        else:
            pairs = {name: name for name in table.texts("same")}
        for own, other in pairs.items():
            self._check_argument(table, "same", earlier, own)
            self._check_argument(table, "same", later, other)
        return pairs

    def _conditions_on(self, table: TomlTable, name: str) -> Iterator[Condition]:
        value = table.values[name]
        if not isinstance(value, dict) or set(value) == {"column"}:
            yield Condition(name, "is", self._values(table, name))
            return
        relations = table.table(name)
        relations.allow("is", "not", *BOUNDS)
        if not value:
            raise table.error(name, "the table is empty", "Write a value, or a bound such as {above = 100}.")
        for relation in relations:
            values = self._values(relations, relation)
            if relation in BOUNDS and isinstance(values[0], Column):
                self._check_numbers(relations, relation, values[0])
            elif relation in BOUNDS and as_number(value[relation]) is None:
                raise relations.error(relation, f"{value[relation]!r} is not a number", "Write one number.")
            yield Condition(name, relation, values)

    def _values(self, table: TomlTable, key: str) -> tuple[Any, ...]:
        value = table.values[key]
        if isinstance(value, dict):
            table.table(key).allow("column")
            return (self._column(table, key, table.table(key).text("column", "")),)
        if value == []:
            raise table.error(key, "the list is empty", "Name a value, or remove the key.")
        return tuple(plain(value if isinstance(value, list) else [value]))

    def _column(self, table: TomlTable, key: str, name: str) -> Column:
        case = self.suite.cases[0]
        if not any(name in cells for cells in (case.data, case.expected, case.private)):
            known = [*case.data, *case.expected, *case.private]
            raise table.error(key, f"the cases have no column {name!r}", nearest(name, known))
        return Column(name)

    def _check_numbers(self, table: TomlTable, key: str, column: Column) -> None:
        for case in self.suite.cases:
            if (cell := column.of(case)) not in ("", None) and as_number(cell) is None:
                cause = f"{column.name} is {cell!r} in case {case.id}, and a bound needs a number"
                raise table.error(key, cause, "Correct the cell, or use a Python predicate.")

    def _check_argument(self, table: TomlTable, key: str, tool: str, name: str) -> None:
        known = self.parameters[tool]
        if known is not None:
            table.check_name(key, name, known, f"{tool} has no argument")

    def _check_values(self, table: TomlTable, tool: str, condition: Condition) -> None:
        """A value that the argument can never have would leave the rule with nothing to judge."""
        schema = (self.parameters[tool] or {}).get(condition.name)
        if condition.relation in BOUNDS or not isinstance(schema, Mapping):
            return
        for value in (item for item in condition.values if not isinstance(item, Column)):
            if "enum" in schema and not any(matches(value, choice) for choice in schema["enum"]):
                fix = nearest(str(value), list(map(str, schema["enum"])))
                raise table.error("arguments", f"{condition.name} of {tool} is never {value!r}", fix)
            if schema.get("type") == "array" and not isinstance(value, list):
                fix = 'Write a whole list as [["a", "b"]], or test its items in a predicate with only_if.'
                raise table.error(
                    "arguments", f"{condition.name} of {tool} is a list, and never {value!r}", fix
                )

    def _check_clause(self, table: TomlTable, key: str, clause: str | None) -> None:
        if clause is not None:
            table.check_name(key, clause, self.clauses, "the procedure has no clause")


def _regex(table: TomlTable) -> re.Pattern[str]:
    text = table.text("regex", "")
    if "\b" in text:
        raise table.error("regex", r"TOML read \b as a backspace", "Put the pattern in single quotes.")
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise table.error("regex", f"{text!r} is not a pattern ({error})", "Correct it.") from None
    if pattern.search("") and pattern.search("\0"):
        raise table.error("regex", f"{text!r} matches where nothing is said", "Make it ask for some text.")
    return pattern
