"""Names in ``suite.toml`` that loading cannot verify, and whose misspelling would let every case pass."""

from collections.abc import Iterator

from pytest_sopbench.authoring.linting.evidence import Evidence, Problem
from pytest_sopbench.checks.risks.work import among
from pytest_sopbench.checks.rules.actions import Action, ActionCheck
from pytest_sopbench.checks.rules.judged import Judged
from pytest_sopbench.checks.rules.prerequisites import Prerequisite
from pytest_sopbench.checks.rules.rule import Rule
from pytest_sopbench.checks.rules.speech import NeverSays, Says
from pytest_sopbench.core.formatting import counted
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.loaders.anchors import format_of
from pytest_sopbench.loaders.native.settings import nearest
from pytest_sopbench.loaders.native.source import Source


def result_fields(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    """A field that is not there counts as blank, so a test that it is blank always holds."""
    named = ((call.pattern.tool, field.name) for call in _prerequisites(suite) for field in call.result)
    for tool, field in dict.fromkeys(named):
        traced = evidence.calls_of(tool)
        results = [call.result for trace, call in traced if call.succeeded and tool not in trace.guessed]
        returned = {name for result in results if isinstance(result, dict) for name in result}
        if results and field not in returned:
            message = (
                f"A prerequisite tests the field {field!r}, which {tool} never returned in "
                f"{counted(len(results), 'successful call')}, so it counts as blank. "
                f"{nearest(field, returned)}"
            )
            yield Problem("schema-mismatch", "warning", message, tool)


def _prerequisites(suite: Suite) -> Iterator[Prerequisite]:
    for check in suite.checks:
        if isinstance(check, Rule) and check.after:
            yield from check.after.leaves
        elif isinstance(check, ActionCheck):
            for action in check.actions:
                yield from action.prerequisites.leaves


def idle_rules(suite: Suite) -> Iterator[Problem]:
    rules: list[Rule | Says | NeverSays | Judged | Action] = []
    for check in suite.checks:
        if isinstance(check, Rule | Says | NeverSays | Judged):
            rules.append(check)
        elif isinstance(check, ActionCheck):
            rules += check.actions
    for title in dict.fromkeys(rule.info.title for rule in rules if not rule.scope.reaches(suite.cases)):
        message = f"The rule {title} applies to no case, so it checks nothing. Correct it, or add a case."
        yield Problem("idle-rule", "error", message, title)


def tool_patterns(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    policies = [case.private["risks"] for case in suite.cases if "risks" in case.private]
    if not policies or format_of(suite.path) != "native":
        return
    tools = {*evidence.tools, *Source(suite.path).settings.texts("agent_tools")}
    for key in ("unsafe_tools", "outbound_tools"):
        for pattern in dict.fromkeys(name for policy in policies for name in getattr(policy, key)):
            if not any(among(name, [pattern]) for name in tools):
                message = (
                    f"{pattern!r} in {key} matches no tool. "
                    "Correct it or, if the agent brings such a tool, list that in agent_tools."
                )
                yield Problem("missing-tool", "warning", message, pattern)
