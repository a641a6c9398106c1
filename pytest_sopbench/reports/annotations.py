"""GitHub workflow commands, which put a run's failures on the checks of a pull request."""

from pytest_sopbench.core.formatting import listed, row_name
from pytest_sopbench.gates.comparison import RULE_TEXTS
from pytest_sopbench.gates.failures import sample_rates
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.sections.baseline import what_changed
from pytest_sopbench.reports.text import one_line
from pytest_sopbench.reports.verdict import headline

_PER_LEVEL = 10
"""All that GitHub shows for one step."""
_ROOM = 4000
"""A runner cuts a message at 4,096 UTF-16 units. The rest is for the line that counts what is left out."""


def annotations(run: JudgedRun) -> list[str]:
    """An error for each regression and each other reason to fail; a warning for an inconclusive row."""
    errors, warnings = [], []
    for comparison in () if run.accepted else run.comparisons:
        title = f"{row_name(comparison.row, run)}: {comparison.verdict}"
        lines = [f"{len(comparison.lost)} lost, {len(comparison.gained)} gained"]
        lines += [line.text for line in what_changed(comparison)[:3]]
        if comparison.samples:
            lines = [sample_rates(*comparison.samples)]
        if comparison.lost:
            lines.append(f"lost: {listed(comparison.lost, 10)}")
        if comparison.rule:
            lines.append(RULE_TEXTS[comparison.rule])
        if comparison.verdict == "regressed":
            errors.append(_command("error", title, lines))
        elif comparison.verdict == "inconclusive":
            warnings.append(_command("warning", title, lines))
    reasons = headline(run).reasons
    del errors[_PER_LEVEL - bool(reasons) :]
    if reasons:
        errors.append(_command("error", "SOP results: the run fails", list(reasons)))
    return errors + warnings[:_PER_LEVEL]


def _command(level: str, title: str, lines: list[str]) -> str:
    title = _escaped(title).replace(":", "%3A").replace(",", "%2C")
    return f"::{level} title={title}::{'%0A'.join(_that_fit(lines))}"


def _that_fit(lines: list[str]) -> list[str]:
    """The first lines, escaped and whole, and a count of the others."""
    kept: list[str] = []
    room = _ROOM
    for line in map(_escaped, lines):
        room -= len(line.encode("utf-16-le")) // 2 + len("%0A")
        if room < 0:
            return [*kept, f"and {len(lines) - len(kept):,} more, which the report lists"]
        kept.append(line)
    return kept


def _escaped(text: str) -> str:
    return one_line(text, 500).replace("%", "%25").replace("##[", "##\\[")
