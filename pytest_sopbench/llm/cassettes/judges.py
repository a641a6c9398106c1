"""Where a judge's recordings lie: ``judge/JUDGE/CRITERION/``, and in there as an agent's do."""

from collections.abc import Collection, Iterable
from pathlib import Path

from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.results import Row
from pytest_sopbench.llm.cassettes.store import CassetteStore, row_folder
from pytest_sopbench.llm.cassettes.unused import unused_files

JUDGE = "judge"
CALIBRATION = "calibration.json"

_OF_A_RULE, _OF_A_CHECK = "rule-", "check-"


def judge_name(model: str) -> str:
    """The name of a judge's folder, which is equal for two spellings of one model."""
    return row_folder(Path(), Row("", model, "")).parent.name


def recorded_judges(recordings: Path) -> list[str]:
    return sorted({path.parent.name for path in (recordings / JUDGE).glob(f"*/{_OF_A_RULE}*")})


def criterion_folder(recordings: Path, judge: str, criterion: str, of_a_rule: bool = True) -> Path:
    """``judge`` is a ``judge_name``."""
    return recordings / JUDGE / judge / f"{_OF_A_RULE if of_a_rule else _OF_A_CHECK}{digest(criterion, 8)}"


def judges_store(agents: CassetteStore, judge: str, criterion: str, of_a_rule: bool = True) -> CassetteStore:
    """The answers to one criterion for the trials of one row."""
    row = agents.folder
    folder = criterion_folder(row.parent.parent, judge, criterion, of_a_rule)
    return agents.moved_to(folder / row.parent.name / row.name)


def unused_judgements(recordings: Path, case_ids: Collection[str], criteria: Iterable[str]) -> list[Path]:
    """Those of cases and rules that are gone. What a Python check asks is not known until it runs."""
    in_use = {criterion_folder(recordings, "", criterion).name for criterion in criteria}
    unused = []
    for folder in sorted((recordings / JUDGE).glob("*/*-" + "[0-9a-f]" * 8)):
        is_gone = folder.name.startswith(_OF_A_RULE) and folder.name not in in_use
        unused += unused_files(folder, () if is_gone else case_ids)
        if is_gone:
            unused += folder.glob(CALIBRATION)
    return unused
