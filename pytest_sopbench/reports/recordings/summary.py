"""What ``sopbench diff`` says: each change of the prompt once, the changed cases, and a count of the rest."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.reports.blocks import Block, Line, Preformatted
from pytest_sopbench.reports.recordings.differences import Edit, RowDifferences

_EDITS_SHOWN = 5
_CASES_SHOWN = 10
_LINES_SHOWN = 12
"""Also the most in one block, since a longer one would be cut where it is drawn."""


def summary(rows: Sequence[RowDifferences], revision: str, everything: bool) -> Iterator[Block]:
    """Yield the whole report. Without ``everything``, long lists end in a count."""
    differing = [row for row in rows if row.differs]
    if not differing:
        total = counted(sum(row.untouched for row in rows), "recording")
        yield Line(f"No recording differs from {revision} ({total}). An edit shows once it is recorded.")
        return
    yield from _prompt(sum((row.edits for row in rows), Counter()), everything)
    for row in differing:
        yield from _row(row, everything)
    if untouched := sum(row.untouched for row in rows if not row.differs):
        yield Line(f"Elsewhere: {counted(untouched, 'recording')} untouched", "title")


def _prompt(edits: Counter[Edit], everything: bool) -> Iterator[Block]:
    shown = edits.most_common(None if everything else _EDITS_SHOWN)
    for edit, count in shown:
        yield Line(f"The {edit.part} changed, in {counted(count, 'recording')}", "title")
        yield from _lines(edit.lines, everything)
    if rest := len(edits) - len(shown):
        yield Line(f"and {counted(rest, 'more change')} to the prompt; --all shows them")


def _row(row: RowDifferences, everything: bool) -> Iterator[Block]:
    facts = []
    if row.changed:
        facts.append(f"{counted(len(row.changed), 'case')} changed")
    elif row.same and not row.unreadable:
        facts.append("no call or answer changed")
    for names, what in ((row.added, "new"), (row.removed, "removed"), (row.unreadable, "unreadable")):
        if names:
            facts.append(f"{len(names):,} {what}")
    yield Line(f"{row.title}: {', '.join(facts)}", "title")

    limit = sys.maxsize if everything else _CASES_SHOWN
    changed = sorted(row.changed, key=lambda case: (not case.answer, not case.calls))
    for case in changed[:limit]:
        what = "calls and answer" if case.calls and case.answer else "calls" if case.calls else "answer"
        yield Line(f"{case.name}: {what}", "warn", indent=True)
        yield from _lines(case.calls, everything)
        yield from _lines(case.answer, everything)
    if rest := [case.name for case in changed[limit:]]:
        yield Line(f"also changed, as --all shows: {listed(rest, limit)}", indent=True)
    for names, what in ((row.added, "new"), (row.removed, "removed")):
        if names:
            yield Line(f"{what}: {listed(names, limit)}", indent=True)
    for cause in list(dict.fromkeys(cause for cause, _ in row.unreadable))[:limit]:
        cases = [case for other, case in row.unreadable if other == cause]
        yield Line(f"{listed(cases, limit)}: {cause}", "bad", indent=True)
    yield from _the_rest(row)


def _the_rest(row: RowDifferences) -> Iterator[Line]:
    if row.same:
        parts = [f"{counted(row.same, 'case')} recorded again with the same calls and answer"]
        if row.reworded:
            parts.append(f"{row.reworded:,} in other words")
        if row.other_results:
            parts.append(f"{row.other_results:,} with other tool results")
        yield Line("; ".join(parts), indent=True)
    if row.untouched:
        yield Line(f"{counted(row.untouched, 'case')} untouched", indent=True)


def _lines(lines: Sequence[str], everything: bool) -> Iterator[Block]:
    if not everything and len(lines) > _LINES_SHOWN:
        # From both ends, since what was added follows what was removed.
        half = _LINES_SHOWN // 2 - 1
        lines = [*lines[:half], f"... {len(lines) - 2 * half:,} more lines; --all shows them", *lines[-half:]]
    for start in range(0, len(lines), _LINES_SHOWN):
        part = lines[start : start + _LINES_SHOWN]
        yield Preformatted("\n".join(line.replace("\n", "\\n") for line in part))
