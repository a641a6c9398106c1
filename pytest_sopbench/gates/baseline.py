"""What a baseline says of a row's cases."""

from dataclasses import dataclass

from pytest_sopbench.core.results import LOGS, UNJUDGED, CaseResult, Row, RowPlan, Run
from pytest_sopbench.gates.comparison import baseline_rows


@dataclass(frozen=True)
class BaselineCases:
    """The cases of the baseline's rows that one row is compared with."""

    rows: list[Row]
    passed: set[str]
    """Those of which a trial passed."""
    known: set[str]
    """Those that were judged, in rows where any passed: no other row can regress."""
    skipped: set[str]


class BaselineGate:
    """Holds a run to an earlier one. ``configured`` means not from the command line."""

    def __init__(self, run: Run | None, name: str, configured: bool) -> None:
        self.run = run
        self.name = name or "the baseline"
        self.configured = configured
        self._cases: dict[Row, BaselineCases] = {}

    def applies_to(self, plan: RowPlan) -> bool:
        """A configured baseline is not held against part of a suite."""
        return self.run is not None and not (self.configured and plan.partial)

    def cases(self, row: Row) -> BaselineCases:
        """What the baseline has for this row; nothing if there is no baseline."""
        if row not in self._cases:
            run = self.run or Run(())
            cases = self._cases[row] = BaselineCases(baseline_rows(row, run), set(), set(), set())
            for before in cases.rows:
                results = run.by_row[before]
                cases.skipped.update(run.plan_of(before).skipped)
                if passed := {result.case for result in results if result.status == "passed"}:
                    cases.passed.update(passed)
                    cases.known.update(result.case for result in results if result.status not in UNJUDGED)
        return self._cases[row]

    def measures(self, miss: CaseResult) -> bool:
        """An audit is compared by its rate, so the baseline need not have the same conversation."""
        known = self.cases(miss.row).known
        return bool(known) if miss.agent == LOGS else miss.case in known

    def rows_not_run(self, run: Run) -> tuple[Row, ...]:
        """The baseline's rows with which no row of the run is compared."""
        if self.run is None:
            return ()
        matched = {before for row in run.by_row for before in self.cases(row).rows}
        return tuple(row for row, results in self.run.by_row.items() if results and row not in matched)
