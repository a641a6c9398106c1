"""Made-up results and runs, for tests of what reads them."""

from pytest_sopbench.core.results import CaseResult, Row, RowPlan, result_order
from pytest_sopbench.gates.judged import JudgedRun

ROW = Row("refunds", "model-a", "function-calling")
STATUSES = {"P": "passed", "W": "wrong", "I": "incomplete", "S": "stale", "E": "error"}


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def result(case="C-000", status="passed", **fields):
    """One result in `ROW`. Any field can be given, those of the row too."""
    defaults = {
        **ROW._asdict(),
        "trial": 0,
        "score": float(status == "passed"),
        "reason": "" if status == "passed" else f"made-up reason for {status}",
        "replies_digest": "live",
    }
    return CaseResult(case=case, status=status, **{**defaults, **fields})


def results(letters, replies="old", **fields):
    """A case for each letter of `STATUSES`, named C-000 and up; or a list with each case's trials.

    Runs built with the same `replies` are replays of each other; "" means that no model was called.
    """
    return [
        result(
            f"C-{number:03}",
            STATUSES[letter],
            trial=trial,
            replies_digest=replies and f"{replies}-{number}-{trial}",
            **fields,
        )
        for number, trials in enumerate(letters)
        for trial, letter in enumerate(trials)
    ]


def run_of(*groups, plan=None, **fields):
    """A run of these lists of results. `plan` holds `RowPlan` fields for every row."""
    ordered = tuple(sorted((each for group in groups for each in group), key=result_order))
    rows = {
        row: RowPlan(**{"planned": len(found), **(plan or {})})
        for row, found in JudgedRun(ordered).by_row.items()
    }
    return JudgedRun(ordered, **{"rows": rows, **fields})


def flipped(lost, gained, cases=300, missed=0, **fields):
    """The old and the new results of two live runs, in which `missed` further cases miss both times."""
    steady = "W" * missed + "P" * (cases - lost - gained - missed)
    old = results("P" * lost + "W" * gained + steady, "old", **fields)
    return old, results("W" * lost + "P" * gained + steady, "new", **fields)
