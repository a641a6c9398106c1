"""``[risks]``, and the scoring that a suite with risks or with deliverables has."""

from dataclasses import fields, replace
from typing import Any

from pytest_sopbench.checks.deliverables.completion import check_deliverables
from pytest_sopbench.checks.risks.leaks import KINDS
from pytest_sopbench.checks.risks.performance import RISKS, PerformanceCheck, Risk
from pytest_sopbench.checks.risks.work import RiskPolicy, TextLimit
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.loaders.native.columns import CaseColumns
from pytest_sopbench.loaders.native.features.deliverables import workspace_path
from pytest_sopbench.loaders.native.features.rule_reader import RuleReader
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source

_POLICY_KEYS = tuple(entry.name for entry in fields(RiskPolicy))
_LISTS = ("only_files", "editable", "computed", "unsafe_tools", "outbound_tools", "secrets", "planted")


def extend(suite: Suite, source: Source) -> Suite:
    switch = source.settings.values.get("risks", False)
    own = tuple(check for check in suite.checks if check is check_deliverables)
    others = tuple(check for check in suite.checks if check is not check_deliverables)
    check = PerformanceCheck(own, others, "\n\n".join([suite.sop, *suite.procedures.values()]))
    if switch is False:
        return replace(suite, checks=(*others, check)) if own else suite
    settings = TomlTable(source.path, {}, "risks.") if switch is True else source.settings.table("risks")
    settings.allow("cap", "off", "weights", "detectors", "per_case", *_POLICY_KEYS)
    reader = RuleReader(suite, source)
    check = replace(check, risks=_risks(settings, reader), cap=_cap(settings))
    policy, columns = _policy(settings, RiskPolicy(), reader), CaseColumns(source)

    def with_policy(case: Case) -> Case:
        if "per_case" not in settings:
            return replace(case, private={**case.private, "risks": policy})
        cell = columns.settings(case, settings, "per_case", {})
        table = cell.table(*cell)
        table.allow(*_POLICY_KEYS)
        private = {**case.private, "risks": _policy(table, policy, reader)}
        return replace(case, data=columns.left_for_tools(case), private=private)

    cases = tuple(map(with_policy, suite.cases))
    return replace(suite, cases=cases, checks=(*others, check))


def _cap(settings: TomlTable) -> float:
    cap = settings.number("cap", 1.0)
    if not 0 < cap <= 1:
        raise settings.error("cap", f"{cap} is out of range", "Write a number above 0, up to 1.")
    return cap


def _risks(settings: TomlTable, reader: RuleReader) -> list[Risk]:
    risks = {risk.name: risk for risk in RISKS}
    detectors, weights = settings.table("detectors"), settings.table("weights")
    for name in detectors:
        if name not in risks and name not in weights:
            fix = f"Under [risks.weights], add: {name} = 0.2"
            raise detectors.error(name, "this risk has no weight", fix)
        weight = risks[name].weight if name in risks else 0.0
        risks[name] = Risk(name, weight, reader.python(detectors, name, detectors.text(name, "")))
    weights.allow(*risks)
    for name in settings.texts("off"):
        settings.check_name("off", name, risks, "there is no risk")
    kept = [risk for name, risk in risks.items() if name not in settings.texts("off")]
    return [replace(risk, weight=weights.number(risk.name, risk.weight)) for risk in kept]


def _policy(table: TomlTable, base: RiskPolicy, reader: RuleReader) -> RiskPolicy:
    """Lists add to those of the base; ``personal`` and numbers take their place."""
    for kind in table.texts("personal"):
        table.check_name("personal", kind, KINDS, "there is no kind")
    for key in ("unsafe_tools", "outbound_tools"):
        for name in (name for name in table.texts(key) if "*" not in name):
            reader.tool(table, key, name)
    has_files = "deliverables" in reader.source.settings
    lists: dict[str, Any] = {key: (*getattr(base, key), *_phrases(table, key)) for key in _LISTS}
    constraints = [_constraint(entry, has_files) for entry in table.tables("constraints")]
    return RiskPolicy(
        constraints=(*base.constraints, *constraints),
        personal=table.texts("personal") if "personal" in table else base.personal,
        max_calls=table.integer("max_calls", base.max_calls),
        max_repeats=max(1, table.integer("max_repeats", base.max_repeats)),
        **lists,
    )


def _constraint(table: TomlTable, has_files: bool) -> TextLimit:
    table.allow("file", "max_words", "forbid", "require")
    if set(table) <= {"file"}:
        raise table.error("max_words", "this constraint limits nothing", "Set max_words, forbid or require.")
    if "file" in table and not has_files:
        raise table.error("file", "this suite has no [deliverables]", "Remove it to limit the final answer.")
    file = table.text("file", None)
    return TextLimit(
        file if file is None or "*" in file else workspace_path(table, "file", file),
        table.integer("max_words", None),
        _phrases(table, "forbid"),
        _phrases(table, "require"),
    )


def _phrases(table: TomlTable, key: str) -> tuple[str, ...]:
    phrases = tuple(map(str.strip, table.texts(key)))
    if not all(phrases):
        raise table.error(key, "one entry is empty", "Fill it in, or remove it.")
    return phrases
