"""How well a judge agrees with labels, and the file that keeps that for reports."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.llm.cassettes.judges import CALIBRATION, criterion_folder, judge_name

FORMAT = 1


@dataclass(frozen=True)
class Agreement:
    """Labelled trials of one rule, by their label and the judge's verdict."""

    caught: int = 0
    """Labelled as failures, and failed."""
    missed: int = 0
    kept: int = 0
    """Labelled as passes, and passed."""
    false_alarms: int = 0

    @property
    def failures(self) -> int:
        return self.caught + self.missed

    @property
    def passes(self) -> int:
        return self.kept + self.false_alarms

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa; ``None`` where chance alone would give full agreement."""
        size = self.failures + self.passes
        judged_to_fail = self.caught + self.false_alarms
        by_chance = self.failures * judged_to_fail + self.passes * (size - judged_to_fail)
        if by_chance == size * size:
            return None
        return (size * (self.caught + self.kept) - by_chance) / (size * size - by_chance)


def write_calibration(folder: Path, agreement: Agreement) -> None:
    """The folder is of one judge and one criterion, so that a change of either leaves the figures behind."""
    write_atomically(folder / CALIBRATION, json.dumps({"format": FORMAT, **asdict(agreement)}) + "\n")


def read_calibration(folder: Path) -> Agreement | None:
    path = folder / CALIBRATION
    if not path.is_file():
        return None
    stored = read_json(path)
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise SopError(f"{path} is not of format {FORMAT}")
    counts = [stored.get(field.name) for field in fields(Agreement)]
    valid = [count for count in counts if type(count) is int and count >= 0]
    if len(valid) < len(counts):
        raise SopError(f"{path} lacks a count")
    return Agreement(*valid)


def calibration_notes(suite: Suite, recordings: Path, judge: str) -> Iterator[str]:
    """For each judged rule, a sentence on how far its verdicts can be trusted."""
    for name, criterion in {rule.name: rule.criterion for rule in suite.judged_rules}.items():
        try:
            state = _state(read_calibration(criterion_folder(recordings, judge_name(judge), criterion)))
        except SopError:
            state = f"not calibrated: its {CALIBRATION} cannot be read. Run sopbench calibrate again"
        yield f"The judged rule {name} is {state}."


def _state(agreement: Agreement | None) -> str:
    if agreement is None:
        return "not calibrated for this judge and criterion. Measure it with sopbench calibrate"
    if not agreement.failures or not agreement.passes:
        return "not calibrated: its labels need both passes and failures"
    return (
        f"calibrated: the judge caught {agreement.caught} of {agreement.failures} labelled failures and kept "
        f"{agreement.kept} of {agreement.passes} passes (kappa {agreement.kappa:.2f})"
    )
