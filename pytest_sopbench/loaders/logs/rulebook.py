"""The part of a suite that logs can be held to. It needs no case file."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pytest_sopbench.checks.rules.actions import ActionCheck
from pytest_sopbench.core.results import CRITICAL_RULE
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.loaders.native import check_keys, plain_suite, with_features
from pytest_sopbench.loaders.native.source import Source

# A key of a feature is applied to logs too, unless it is one of these.
_ABOUT_CASES = {"images", "tables", "examples", "user", "state", "case_state", "not_compared", "twin"}
_ABOUT_RESULTS = {"known_failures", "flaky"}
_NEVER_CHECKED = {
    "outputs": "it needs a case's label",
    "output_schema": "it needs a case's label",
    "expected_state": "it needs the state",
    "actions": "it needs the state, and the action that a case asks for",
    "deliverables": "it needs the files that the agent made",
    "risks": "it needs a case's inputs and the agent's files",
}


class Rulebook(NamedTuple):
    """A suite without cases, and the reason for each of its keys that no log can be held to."""

    suite: Suite
    never_checked: dict[str, str]


class _AnyColumn(dict[str, Any]):
    """Which columns there are is known only conversation by conversation."""

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> str:
        return ""


ANY_CASE = Case("", {}, data=_AnyColumn())


def load_rulebook(path: Path) -> Rulebook:
    source = Source(path)
    settings = source.settings
    check_keys(settings)
    suite = replace(plain_suite(source, (ANY_CASE,)), checks=(), reference=None)
    # Actions are loaded for the names of the critical ones.
    left_out = (_ABOUT_CASES | _ABOUT_RESULTS | _NEVER_CHECKED.keys()) - {"actions"}
    suite = with_features(suite, source, set(settings) - left_out)
    checks = tuple(check for check in suite.checks if not isinstance(check, ActionCheck))
    never_checked = {key: why for key, why in _NEVER_CHECKED.items() if settings.values.get(key, []) != []}
    for check in suite.checks:
        for action in check.actions if isinstance(check, ActionCheck) else ():
            if action.info.critical:
                never_checked[f"{CRITICAL_RULE} {action.info.title}"] = _NEVER_CHECKED["actions"]
    # Its notes are about cases, and its thresholds were set for them.
    suite = replace(suite, cases=(), checks=checks, notes=(), min_tsr=None, min_ecr=None)
    return Rulebook(suite, never_checked)
