"""Each case is offered its tools in another order. The argument is a seed (1)."""

from dataclasses import replace

from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.variants._stress import (
    Stressed,
    chance,
    measured,
    sheltered_reference,
    whole_number,
)


def apply(suite: Suite, argument: str | None) -> Suite:
    seed = whole_number("shuffle-tools", argument, "a seed", default=1, most=999_999)
    orders: dict[str, list[str]] = {}

    def tools(case: Case) -> ToolRegistry:
        declared = suite.tools(case)
        order = sorted(declared.tools, key=lambda name: chance("shuffle", seed, suite.name, case.id, name))
        if order == list(declared.tools):
            order.reverse()
        orders[case.id] = order
        return Stressed([declared.tools[name] for name in order], declared)

    def shuffled(case: Case, episode: Episode) -> Verdict:
        order = orders.get(case.id, [])
        offered = [name for name in episode.tool_names if name in order]
        return measured("shuffle-tools", episode, tools_shuffled=len(order) > 1 and offered == order)

    return replace(suite, tools=tools, checks=(*suite.checks, shuffled), reference=sheltered_reference(suite))
