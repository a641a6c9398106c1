"""Which calls must come before which."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

WITHHELD = "internal_get_database"
"""Graphs name this tool, and no agent is offered it."""

Variables = Mapping[str, str]
"""From a tool's parameters to the names that a graph gives their values."""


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
