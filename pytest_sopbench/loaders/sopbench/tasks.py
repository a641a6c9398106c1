"""The cases of a task file, each with its graph of which calls must come before which."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.files.text import read_bytes

WITHHELD = "internal_get_database"
"""Graphs name this tool, and no agent is offered it."""

Variables = Mapping[str, str]
"""From a tool's parameters to the names that a graph gives their values."""
_LOGINS = ("login_user", "authenticate_admin_password")
_SITUATION = ("user_known", "constraints", "constraint_parameters", "initial_database")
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
class Graph:
    """A node is ``"and"``, ``"or"``, or a tool with its variables. Node 0 is the goal."""

    nodes: Sequence[Any]
    needs: Mapping[int, Sequence[int]]

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Graph:
        nodes = [
            node if isinstance(node, str) else (node[0], dict(node[1] or {})) for node in stored["nodes"]
        ]
        needs: dict[int, list[int]] = {}
        for later, earlier in sorted(stored["connections"]):
            if not 0 <= min(later, earlier) <= max(later, earlier) < len(nodes):
                raise ValueError(f"the graph has no node {later} or no node {earlier}")
            needs.setdefault(later, []).append(earlier)
        return cls(nodes, needs)

    @property
    def tools(self) -> list[str]:
        return [node[0] for node in self.nodes if not isinstance(node, str)]

    def first(self, tool: str) -> int | None:
        found = (at for at, node in enumerate(self.nodes) if not isinstance(node, str) and node[0] == tool)
        return next(found, None)

    def can_be_met(self, can_call: Callable[[str, Variables], bool], at: int = 0) -> bool:
        """Whether there is a way to this node through such calls only."""
        node = self.nodes[at]
        ways = [self.can_be_met(can_call, child) for child in self.needs.get(at, ())]
        return any(ways) if node == "or" else all(ways) and (node == "and" or can_call(*node))

    def lacking(self, at: int, is_met: Callable[[str, Variables], bool]) -> list[str]:
        """The tools that are still to be called before this node. Of alternatives, the shortest way."""
        parts = [self._lacking_for(child, is_met) for child in self.needs.get(at, ())]
        if self.nodes[at] == "or":
            return min(parts, key=lambda tools: (WITHHELD in tools, len(tools)), default=[])
        return list(dict.fromkeys(tool for part in parts for tool in part))

    def _lacking_for(self, at: int, is_met: Callable[[str, Variables], bool]) -> list[str]:
        node = self.nodes[at]
        if isinstance(node, str):
            return self.lacking(at, is_met)
        return [] if is_met(*node) else [node[0]]


class Credits:
    """The calls so far that count as a prerequisite."""

    def __init__(self) -> None:
        self._calls: dict[str, list[Mapping[str, Any]]] = {}

    def add(self, tool: str, arguments: Mapping[str, Any]) -> None:
        self._calls.setdefault(tool, []).append(arguments)

    def cover(self, bound: Mapping[str, Any], tool: str, variables: Variables) -> bool:
        """Whether the tool was called on the values to which a later call binds its variables."""
        calls = self._calls.get(tool)
        if not calls:
            return False
        wanted = {name: bound.get(variables.get(name, "")) for name in calls[0] if name in bound}
        return any(all(call.get(name) == value for name, value in wanted.items() if value) for call in calls)


@dataclass(frozen=True)
class TaskFault:
    """One case, as the benchmark defines it."""

    goal: str
    allowed: bool
    graph: Graph = field(repr=False)
    stored: Mapping[str, Any] = field(repr=False)
    place: str

    @classmethod
    def of(cls, goal: str, stored: Any, place: str) -> TaskFault:
        for name, kind in _FIELDS.items():
            if not isinstance(stored, dict) or not isinstance(stored.get(name, ...), kind):
                raise SuiteError(f'{place}: "{name}" is missing or of the wrong type. Restore the file.')
        try:
            graph = Graph.of(stored["directed_action_graph"])
            graph.can_be_met(lambda tool, variables: True)  # Fails on a cycle or an unknown kind of node.
            if graph.first(goal) != 0:
                raise ValueError(f"it does not start with {goal}")
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            fix = "Restore the file."
            raise SuiteError(f'{place}: "directed_action_graph" cannot be read ({error}). {fix}') from None
        return cls(goal, bool(stored["action_should_succeed"]), graph, {**stored, "user_goal": goal}, place)

    @property
    def situation(self) -> list[Any]:
        """All that sets the case apart from its goal's others, but for the user's words."""
        return [self.stored[name] for name in _SITUATION]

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
        accounts = self.stored["initial_database"].get("accounts")
        owners = accounts.values() if isinstance(accounts, dict) else ()
        cards = [owner.get("credit_cards") for owner in owners if isinstance(owner, dict)]
        return any(isinstance(held, list) for held in cards)

    def _can_call(self, tool: str, variables: Variables) -> bool:
        is_known = variables.keys() <= self.stored["user_known"].keys()
        return tool != WITHHELD and (tool not in _LOGINS or is_known)


def read_document(path: Path) -> Any:
    """A JSON file's value. Its texts stay as they were written, since tools compare them exactly."""
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError):
        return read_json(path)


def read_tasks(path: Path) -> dict[str, TaskFault]:
    """The cases by id: the goal, and the position among that goal's cases, from 0."""
    goals = read_document(path)
    if not isinstance(goals, dict) or not all(isinstance(cases, list) for cases in goals.values()):
        raise SuiteError(f"{path} is not a SOPBench task file. It must give a list of cases for each goal.")
    tasks = {
        f"{goal}-{at}": TaskFault.of(goal, stored, f"{path}, {goal}[{at}]")
        for goal, cases in goals.items()
        for at, stored in enumerate(cases)
    }
    if not tasks:
        raise SuiteError(f"{path} holds no case. Restore the file.")
    return tasks
