"""One domain of a checkout: its systems, rules, prompts and tools, imported when first needed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError, error_text
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.loaders.sopbench.checkout import Checkout
from pytest_sopbench.loaders.sopbench.tasks import Graph, TaskFault, Variables

# The settings behind the published table.
RULES, WORDING, MODE = "full", "structured", "prompt"

_checkout_at = cache(Checkout)


@cache
def domain_in(root: Path, name: str) -> Domain:
    return Domain(_checkout_at(root), name)


class Domain:
    """The only code that calls the functions of a checkout."""

    def __init__(self, checkout: Checkout, name: str) -> None:
        self.checkout, self.name = checkout, name
        self.default_graph = cache(self._default_graph)
        self.implied_by = cache(self._implied_by)

    def lenient(self, task: TaskFault) -> Any:
        """The system that an agent acts on, which lets a forbidden action through."""
        _, _, thresholds, database = task.situation
        return self._system(self.name)(plain(database), self._built_in, plain(thresholds))

    def strict(self, task: TaskFault) -> Any:
        """The system that enforces the rules."""
        _, enforced, thresholds, database = task.situation
        rules = {**self._defaults[1], task.goal: enforced}
        return self._system(f"{self.name}_strict")(plain(database), self._built_in, rules, plain(thresholds))

    def prompt(self, task: TaskFault, only: Collection[str] | None) -> str:
        initializer = self.checkout.module("env.task").task_initializer
        included = None if only is None else list(only)
        try:
            made = initializer(self.name, task.stored, *self._defaults, included, MODE, False, WORDING)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"the domain {self.name} cannot set this case up ({error_text(error)})"
            raise SuiteError(f"{task.place}: {cause}. Restore the file.") from None
        return str(made[2]["instructions"])

    @cached_property
    def specs(self) -> list[ToolSpec]:
        self._system(self.name)
        assistant = self.checkout.module("env.task").create_assistant(self.name, False, MODE, None)
        specs = []
        for function in (tool["function"] for tool in assistant["tools"]):
            schema = {"type": "object", "properties": {}, **plain(function.get("parameters") or {})}
            specs.append(ToolSpec(function["name"], function["description"], schema))
        return specs

    @cached_property
    def actions(self) -> Mapping[str, Collection[str]]:
        """Each action's parameters."""
        return dict(self._helpers.get_action_parameters(self._system(self.name)(), self._tables))

    @cached_property
    def logins(self) -> frozenset[str]:
        """The actions that a rule names for what they establish, not for what they tell."""
        return frozenset(link[0] for link in self._tables.constraint_links.values() if link)

    def _default_graph(self, tool: str) -> Graph:
        stored = self._helpers.dfsgather_ifg_func(self._system(self.name)(), self._tables, tool, RULES, False)
        return Graph.of(stored or {"nodes": [(tool, {})], "connections": []})

    def _implied_by(self, tool: str) -> list[tuple[str, Variables]]:
        """The look-ups that a tool makes by itself. Only the first of its built-in checks counts."""
        tables = self._tables
        known = (tables.constraint_links, self._built_in, self._defaults[1], tables.constraint_dependencies)
        rule = self._helpers.dfsins_cl_cd_aid(self._built_in.get(tool), *known, self.actions, {})
        for name, variables in _leaves(rule):
            if name in self.actions:
                return [(name, variables)]
            return [
                (lookup, {parameter: variables.get(value, value) for parameter, value in own.items()})
                for lookup, own in _leaves(tables.constraint_processes.get(name))
            ]
        return []

    def _system(self, key: str) -> Any:
        systems = self.checkout.module("env.variables").domain_keys
        if key not in systems:
            known = ", ".join(sorted(name for name in systems if not name.endswith("_strict")))
            raise SuiteError(f"{self.checkout.root} has no domain named {self.name}. Use one of: {known}.")
        return systems[key]

    @property
    def _helpers(self) -> Any:
        return self.checkout.module("env.helpers")

    @cached_property
    def _tables(self) -> Any:
        return self.checkout.module("env.variables").domain_assistant_keys[self.name]

    @cached_property
    def _defaults(self) -> Any:
        """The built-in checks, the default rules, and the rules' wording."""
        self._system(self.name)
        return self.checkout.module("env.task").task_default_dep_full(self.name, RULES, WORDING, True)

    @property
    def _built_in(self) -> Any:
        return self._defaults[0]


def _leaves(rule: Any) -> Iterator[tuple[str, Variables]]:
    if rule and rule[0] == "single":
        yield rule[1].removeprefix("not "), rule[2] or {}
    elif rule:
        for child in rule[1]:
            yield from _leaves(child)
