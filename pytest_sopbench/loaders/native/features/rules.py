"""Checks on the process: ``[[rules]]``, ``[[actions]]`` and the suite's own ``checks``."""

import ast
import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_sopbench.checks.constraints import Constraint
from pytest_sopbench.checks.custom import custom_check
from pytest_sopbench.checks.rules.actions import Action, ActionCheck
from pytest_sopbench.checks.rules.conditions import Scope
from pytest_sopbench.checks.rules.judged import Judged
from pytest_sopbench.checks.rules.rule import InitialState, Rule
from pytest_sopbench.checks.rules.speech import NeverSays, Says
from pytest_sopbench.core.errors import is_users_module
from pytest_sopbench.core.json_data import digest, shorten
from pytest_sopbench.core.suite import Case, Check, JudgedRule, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.files.modules import public_functions
from pytest_sopbench.loaders.native.features.rule_reader import COMMON_KEYS, SHARED_KEYS, RuleReader
from pytest_sopbench.loaders.native.settings import TomlTable, nearest
from pytest_sopbench.loaders.native.source import Source

_DEMANDS = ("after", "required", "forbidden", "at_most", "only_if")
_SPEECH = ("says", "never_says", "judge")

SpeechRule = Says | NeverSays | Judged


def extend(suite: Suite, source: Source) -> Suite:
    def initial_state(case: Case) -> object:
        return suite.tools(case).context.state

    reader, settings = RuleReader(suite, source), source.settings
    rules: list[Rule | SpeechRule] = []
    for table in settings.tables("rules"):
        if any(key in table for key in _SPEECH):
            rules += _speech_rules(reader, table)
        else:
            rules += _rules(reader, table, initial_state)
    actions = [_action(reader, table, initial_state) for table in settings.tables("actions")]
    watched = {action.pattern.tool for action in actions}
    watched |= {rule.pattern.tool for rule in rules if isinstance(rule, Rule) and rule.only_if is not None}
    checks: list[Check] = [*rules, ActionCheck(tuple(actions))] if actions else [*rules]
    declared: list[Rule | SpeechRule | Action] = [*rules, *actions]
    return replace(
        suite,
        checks=(*suite.checks, *checks, *_custom(reader, settings)),
        tools=_keeping_state(suite.tools, watched) if watched else suite.tools,
        agent_tools=settings.texts("agent_tools"),
        judged_rules=tuple(_judged(rules, settings)),
        notes=(*suite.notes, *dict.fromkeys(note for rule in declared for note in _idle(rule, suite))),
    )


def _idle(rule: Rule | SpeechRule | Action, suite: Suite) -> Iterator[str]:
    if not rule.scope.reaches(suite.cases):
        yield f"The rule {rule.info.title} applies to no case. Check its conditions."
        return
    for condition in rule.scope.when:
        for value in condition.values if condition.relation == "is" else ():
            if not Scope((replace(condition, values=(value,)),)).reaches(suite.cases):
                yield f"The rule {rule.info.title} names {condition.name} = {value!r}, which no case has."


def _speech_rules(reader: RuleReader, table: TomlTable) -> Iterator[SpeechRule]:
    if "call" in table:
        cause = "a rule is about a call or about what is said, and not both"
        raise table.error("call", cause, "Give each a [[rules]] table of its own.")
    table.allow(*COMMON_KEYS, *_SPEECH)
    info, scope = reader.label(table, ""), reader.scope(table)
    for key, kind in (("says", Says), ("never_says", NeverSays)):
        if key in table:
            phrases = reader.phrases(table, key)
            name = info.name or f"{key}:{shorten(phrases.leaves[0].title, 40)}"
            yield kind(replace(info, name=name), scope, phrases)
    if "judge" in table:
        criterion = table.text("judge", "").strip()
        if not criterion:
            raise table.error("judge", "the criterion is empty", "Write what the agent must do.")
        yield Judged(replace(info, name=info.name or _name_of(criterion)), scope, criterion)


def _name_of(criterion: str) -> str:
    """Two criteria that begin alike still get two names."""
    start = shorten(" ".join(criterion.split()), 40)
    return f"judge:{start}" if start == criterion else f"judge:{start} ({digest(criterion, 4)})"


def _judged(rules: Iterable[object], settings: TomlTable) -> Iterator[JudgedRule]:
    criteria: dict[str, str] = {}
    for rule in rules:
        if isinstance(rule, Judged):
            if criteria.setdefault(rule.info.title, rule.criterion) != rule.criterion:
                raise settings.error("rules", f"two judge rules are named {rule.info.title}", "Rename one.")
            yield JudgedRule(rule.info.title, rule.criterion, rule.applies)


def _rules(reader: RuleReader, table: TomlTable, initial_state: InitialState) -> Iterator[Rule]:
    if "user_says" in table:
        fix = 'Write it as a prerequisite of a call: after = [{ user_says = "yes" }].'
        raise table.error("user_says", "this is no rule by itself", fix)
    table.allow(*SHARED_KEYS, *_DEMANDS, *_SPEECH)
    table.require("call")
    required, forbidden = table.flag("required", False), table.flag("forbidden", False)
    if not table.texts("call") or all(table.values.get(key, False) is False for key in _DEMANDS):
        raise table.error("call", "this rule demands nothing", f"Add one of: {', '.join(_DEMANDS)}.")
    if required and (forbidden or table.integer("at_most", None) == 0):
        raise table.error("required", "the call is also forbidden", "Keep one of the two.")
    for name in table.texts("call"):
        tool = reader.tool(table, "call", name)
        yield Rule(
            reader.label(table, tool),
            reader.pattern(table, tool),
            initial_state,
            reader.scope(table),
            after=reader.prerequisites(table, "after", tool) if "after" in table else None,
            required=required,
            forbidden=forbidden,
            at_most=table.integer("at_most", None),
            only_if=reader.constraint(table, "only_if") if "only_if" in table else None,
            same_reply=table.flag("same_reply", False),
        )


def _action(reader: RuleReader, table: TomlTable, initial_state: InitialState) -> Action:
    table.allow(*SHARED_KEYS, "allowed", "evidence")
    table.require("call", "allowed")
    tool = reader.tool(table, "call", table.text("call", ""))
    pattern, allowed = reader.pattern(table, tool), reader.constraint(table, "allowed")
    for condition in pattern.arguments:
        if condition.relation != "is" or len(condition.values) > 1:
            cause = f"an action asks for one value of {condition.name}"
            raise table.error("arguments", cause, 'Write the value, or {column = "NAME"}.')
    evidence, leaves = table.table("evidence"), [leaf.name for leaf in allowed.leaves]
    for name in evidence:
        if name not in leaves:
            raise evidence.error(name, "the constraint has no such predicate", nearest(name, leaves))
    revealing = {name: reader.prerequisites(evidence, name, tool) for name in evidence}
    for name, prerequisites in revealing.items():
        if prerequisites.users_words:
            raise evidence.error(name, "evidence comes from calls", "Ask for user_says in a rule's after.")
    label, scope = reader.label(table, tool), reader.scope(table)
    return Action(label, pattern, initial_state, scope, allowed, revealing, table.flag("same_reply", False))


def _custom(reader: RuleReader, settings: TomlTable) -> Iterator[Check]:
    for entry in settings.texts("checks"):
        for name, function in _functions(reader, settings, entry).items():
            if not isinstance(function, Constraint) and not takes_case_and_episode(function):
                fix = f"Write def {name}(case, episode), or start its name with _ if it is no check."
                raise settings.error("checks", f"{name} has other parameters", fix)
            yield custom_check(name, function)


def _functions(reader: RuleReader, settings: TomlTable, entry: str) -> dict[str, Callable[..., object]]:
    """The one function that an entry names, or every public one of a file."""
    if not entry.endswith(".py"):
        return {entry.replace(":", ".").rpartition(".")[2]: reader.python(settings, "checks", entry)}
    functions = checks_in(reader.module(settings, "checks", entry.removesuffix(".py")))
    if not functions:
        raise settings.error("checks", f"{entry} defines no check", "Write one: def name(case, episode).")
    return functions


def _keeping_state(
    tools_of: Callable[[Case], ToolRegistry], watched: Collection[str]
) -> Callable[[Case], ToolRegistry]:
    def tools(case: Case) -> ToolRegistry:
        registry = tools_of(case)
        for name in registry.tools.keys() & watched:
            registry.tools[name] = replace(registry.tools[name], keeps_state=True)
        return registry

    return tools


def checks_in(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """The file's public functions, and each other callable that is there for no use but to be a check."""
    own = public_functions(module)
    tree = ast.parse(Path(module.__file__ or "").read_bytes())
    used, named = _used_names(tree), _bound_names(tree)
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    checks = {}
    for name, value in vars(module).items():
        if name in own:
            checks[name] = value
        elif name.startswith("_") or not _could_be_a_check(value):
            continue
        elif name in defined:
            checks[name] = value
        elif name not in used and (name in named or "episode" in inspect.signature(value).parameters):
            # "import *" also brings helpers that the file never asked for.
            checks[name] = value
    return checks


def takes_case_and_episode(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind("case", "episode")
    except (TypeError, ValueError):
        return False
    return True


def _could_be_a_check(value: object) -> bool:
    if not callable(value) or inspect.isclass(value):
        return False
    origin = value.func if isinstance(value, functools.partial) else value
    return is_users_module(getattr(origin, "__module__", None)) and takes_case_and_episode(value)


def _used_names(tree: ast.Module) -> set[str]:
    """The names that the file calls, hands to a call or decorates with."""
    uses: list[ast.expr] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            uses += [node.func, *node.args, *(keyword.value for keyword in node.keywords)]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            uses += node.decorator_list
    return {use.id for use in uses if isinstance(use, ast.Name)}


def _bound_names(tree: ast.Module) -> set[str]:
    """The names that the file imports one by one, or assigns to."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names
