"""Each stress variant beside its plain row, case by case."""

from collections.abc import Iterator

from pytest_sopbench.core.formatting import percent, points, points_interval, row_name
from pytest_sopbench.gates.comparison import paired_difference
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.stats.summary import summarize
from pytest_sopbench.reports.blocks import Block, Table, short_table

ORDER = 300


def blocks(run: JudgedRun) -> Iterator[Block]:
    lines = []
    for row, results in run.by_row.items():
        plain = run.by_row.get(row._replace(variant=None))
        if row.variant is not None and plain:
            paired = paired_difference(plain, results)
            rates = [percent(summarize(side).tsr) for side in (plain, results)]
            change = [points(paired.difference), points_interval(paired.interval)]
            counts = map(str, (paired.paired, len(paired.lost), len(paired.gained)))
            lines.append([row_name(row, run), *rates, *change, *counts])
    header = ["variant", "plain", "TSR", "change", "95% interval", "paired", "lost", "gained"]
    return short_table(Table(header, lines, "variants against the plain suite"), 40)
