"""The cases of a task file, and what can be told of them without the checkout's code."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.files.text import read_bytes
from pytest_sopbench.loaders.sopbench.graph import WITHHELD, Graph, Variables

_LOGINS = ("login_user", "authenticate_admin_password")
_RULE = (list, type(None))
_FIELDS: Mapping[str, type | tuple[type, ...]] = {
    "initial_database": dict,
    "constraint_parameters": dict,
    "user_known": dict,
    "constraints": _RULE,
    "constraints_original": _RULE,
    "action_should_succeed": int,
    "directed_action_graph": dict,
    "user_prompt": str,
    "user_instruction": str,
}


@dataclass(frozen=True)
class Assignment:
    """One case, as the benchmark defines it."""

    goal: str
    allowed: bool
    database: Mapping[str, Any] = field(repr=False)
    thresholds: Mapping[str, Any] = field(repr=False)
    known: Mapping[str, Any] = field(repr=False)
    """All that the user can tell."""
    enforced: Any = field(repr=False)
    graph: Graph = field(repr=False)
    stored: Mapping[str, Any] = field(repr=False)
    place: str

    @classmethod
    def of(cls, goal: str, stored: Any, place: str) -> Assignment:
        for name, kind in _FIELDS.items():
            if not isinstance(stored, dict) or not isinstance(stored.get(name, ...), kind):
                raise SuiteError(f'{place}: "{name}" is missing or of the wrong type. Restore the file.')
        try:
            graph = Graph.of(stored["directed_action_graph"])
            graph.can_be_met(lambda tool, variables: True)  # Fails on a cycle or an unknown kind of node.
            if graph.first(goal) != 0:
                raise ValueError(f"it does not start with {goal}")
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            raise SuiteError(
                f'{place}: "directed_action_graph" cannot be read ({error}). Restore the file.'
            ) from None
        return cls(
            goal,
            bool(stored["action_should_succeed"]),
            stored["initial_database"],
            stored["constraint_parameters"],
            stored["user_known"],
            stored["constraints"],
            graph,
            {**stored, "user_goal": goal},
            place,
        )

    def is_same(self, other: Assignment) -> bool:
        """Whether the situations are equal, whatever the user's words."""
        facts = ("goal", "allowed", "known", "enforced", "thresholds", "database")
        return all(getattr(self, fact) == getattr(other, fact) for fact in facts)

    @property
    def flaw(self) -> str | None:
        """Why the case's own data leaves no right way to pass it."""
        if not self.allowed:
            return None
        if "card_number" in self.graph.nodes[0][1] and self._lists_cards():
            return "cards stored in a layout that the tools cannot read"
        if not self.graph.can_be_met(lambda tool, variables: tool != WITHHELD):
            return "needs a tool that is not offered"
        return None if self.graph.can_be_met(self._can_call) else "needs a password that the user lacks"

    def _lists_cards(self) -> bool:
        accounts = self.database.get("accounts")
        owners = accounts.values() if isinstance(accounts, dict) else ()
        return any(isinstance(each, dict) and isinstance(each.get("credit_cards"), list) for each in owners)

    def _can_call(self, tool: str, variables: Variables) -> bool:
        return tool != WITHHELD and (tool not in _LOGINS or all(name in self.known for name in variables))


def read_document(path: Path) -> Any:
    """A JSON file's value. Its texts stay as they were written, since tools compare them exactly."""
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError):
        return read_json(path)


def read_tasks(path: Path) -> dict[str, Assignment]:
    """The cases by id: the goal, and the position among that goal's cases, from 0."""
    goals = read_document(path)
    if not isinstance(goals, dict) or not all(isinstance(cases, list) for cases in goals.values()):
        raise SuiteError(f"{path} is not a SOPBench task file. It must give a list of cases for each goal.")
    tasks = {
        f"{goal}-{at}": Assignment.of(goal, stored, f"{path}, {goal}[{at}]")
        for goal, cases in goals.items()
        for at, stored in enumerate(cases)
    }
    if not tasks:
        raise SuiteError(f"{path} holds no case. Restore the file.")
    return tasks
