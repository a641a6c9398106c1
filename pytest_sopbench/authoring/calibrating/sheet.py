"""The sheet that a person labels. It does not show the judge's verdicts, which would sway the labels."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pytest_sopbench.authoring.calibrating.trials import JudgedTrial
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.files.table import read_table

_HEADINGS = ("id", "rule", "case", "criterion", "transcript", "label")
_WORDS = {
    **dict.fromkeys(("pass", "passed", "yes", "true", "1"), True),
    **dict.fromkeys(("fail", "failed", "no", "false", "0"), False),
}
_LONGEST_CELL = 32_000
"""Excel's limit is 32,767 characters."""


class HumanLabel(NamedTuple):
    """A person's verdict, and the wording of the criterion that they read."""

    passed: bool
    criterion: str


def write_sheet(path: Path, trials: Iterable[JudgedTrial]) -> None:
    if path.suffix.lower() != ".csv":
        raise SopError(f"there is no {path}, and a new sheet is written as CSV. Give a name ending in .csv.")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_HEADINGS)
    for trial in trials:
        writer.writerow(map(_cell, (trial.id, trial.rule, trial.case, trial.criterion, trial.transcript, "")))
    # Without the byte order mark, Excel reads a code page.
    write_atomically(path, text.getvalue().encode("utf-8-sig", "backslashreplace"))


def _cell(text: str) -> str:
    if len(text) > _LONGEST_CELL:
        text = text[:_LONGEST_CELL] + "\n(cut off here: see the rest with sopbench show)"
    # A spreadsheet would run it as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def read_labels(path: Path) -> dict[str, HumanLabel]:
    """The labels by id. Rows may be sorted or removed, and columns added; a blank label is left out."""
    labels: dict[str, HumanLabel] = {}
    for row in read_table(path, ["id", "label"], verbatim=_HEADINGS).rows:
        trial, word = str(row.cells["id"]).strip(), row.cells["label"]
        word = "" if word is None else str(word).strip()
        if not word:
            continue
        if word.lower() not in _WORDS:
            raise SopError(f"{path}, {row.place}: the label {word!r} is unknown. Write pass or fail.")
        label = HumanLabel(_WORDS[word.lower()], str(row.cells.get("criterion", "")).removeprefix("'"))
        if labels.setdefault(trial, label).passed != label.passed:
            raise SopError(f"{path}, {row.place}: {trial} has another label further up. Keep one of the two.")
    return labels
