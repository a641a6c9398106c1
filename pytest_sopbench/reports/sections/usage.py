"""Tokens, dollars and model time, as they were when the calls were made."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import dollars, duration, row_name
from pytest_sopbench.core.messages import NO_USAGE, Usage
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.stats.summary import total_usage
from pytest_sopbench.reports.blocks import Block, Table

ORDER = 200
TITLE = "Cost"
_ROWS_SHOWN = 24


def blocks(run: JudgedRun) -> Iterator[Block]:
    used: list[tuple[str, Usage]] = []
    for row, results in run.by_row.items():
        name = row_name(row, run)
        used.append((name, total_usage([result.usage for result in results])))
        used.append((f"{name}, simulated user", total_usage([result.user_usage for result in results])))
    used = [(name, usage) for name, usage in used if usage != NO_USAGE]
    if not used:
        return
    if len(used) > _ROWS_SHOWN + 1:
        rest = total_usage([usage for _, usage in used[_ROWS_SHOWN:]])
        used[_ROWS_SHOWN:] = [(f"{len(used) - _ROWS_SHOWN} more", rest)]
    if len(used) > 1:
        used.append(("all", total_usage([usage for _, usage in used])))
    yield Table(
        ["usage when live", "calls", "tokens in", "cached", "tokens out", "cost", "model time"],
        [[name, *_figures(usage)] for name, usage in used],
    )


def _figures(usage: Usage) -> list[str]:
    counts = (usage.calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens)
    return [*(f"{count:,}" for count in counts), dollars(usage.cost), duration(usage.seconds)]
