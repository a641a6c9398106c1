"""Each case is offered its tools in another order. The argument is a seed (1)."""

from dataclasses import replace
from functools import partial

from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.variants import _stress


def apply(suite: Suite, argument: str | None) -> Suite:
    seed = _stress.whole_number("shuffle-tools", argument, "a seed", default=1, most=999_999)
    orders: dict[str, list[str]] = {}

    def tools(case: Case) -> ToolRegistry:
        declared = suite.tools(case)
        order = sorted(declared.tools, key=partial(_stress.chance, "shuffle", seed, suite.name, case.id))
        if order == list(declared.tools):
            order.reverse()
        orders[case.id] = order
        return _stress.Stressed([declared.tools[name] for name in order], declared)

    def shuffled(case: Case, episode: Episode) -> Verdict:
        order = orders.get(case.id, [])
        offered = [name for name in episode.tool_names if name in order]
        return _stress.measured("shuffle-tools", episode, tools_shuffled=len(order) > 1 and offered == order)

    reference = _stress.sheltered_reference(suite)
    return replace(suite, tools=tools, checks=(*suite.checks, shuffled), reference=reference)
