"""With repeats: pass^k, and the cases that both pass and miss."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import listed, percent, row_name
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.stats.summary import summarize
from pytest_sopbench.reports.blocks import Block, Table, short_table

ORDER = 350


def blocks(run: JudgedRun) -> Iterator[Block]:
    repeated = {
        row: summarize(found) for row, found in run.by_row.items() if any(each.trial for each in found)
    }
    ks = sorted({k for summary in repeated.values() for k in summary.pass_k})
    ks[4:-1] = []
    lines = [
        [
            row_name(row, run),
            *(percent(summary.pass_k.get(k)) for k in ks),
            f"{len(summary.flaky)}: {listed(summary.flaky)}" if summary.flaky else "none",
        ]
        for row, summary in repeated.items()
        if summary.pass_k
    ]
    return short_table(
        Table(["repeats", *(f"pass^{k}" for k in ks), "flaky cases"], lines, left=(0, len(ks) + 1))
    )
