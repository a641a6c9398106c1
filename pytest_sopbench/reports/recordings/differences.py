"""Compares a suite's recordings with an older copy of them."""

import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pytest_sopbench.answers import matches, read_answer
from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.llm.cassettes.compact import common_length
from pytest_sopbench.reports.recordings.recorded import Recorded, read_recorded

_KEPT_BEFORE_A_CHANGE = 50


class Edit(NamedTuple):
    """One run of changed lines in a part of the prompt."""

    part: str
    lines: tuple[str, ...]


class ChangedCase(NamedTuple):
    """A recording whose calls or answer changed, with the lines that show how."""

    name: str
    calls: Sequence[str]
    answer: Sequence[str]


@dataclass
class RowDifferences:
    """How the recordings in one folder differ. Lists hold the names of cases."""

    title: str
    edits: Counter[Edit] = field(default_factory=Counter)
    """With the number of recordings that have each."""
    changed: list[ChangedCase] = field(default_factory=list)
    same: int = 0
    """Recorded again, with the same calls and the same answer."""
    reworded: int = 0
    other_results: int = 0
    untouched: int = 0
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    """The cause, and the case."""

    @property
    def differs(self) -> bool:
        return bool(self.changed or self.same or self.added or self.removed or self.unreadable)


def compare_recordings(suite: Suite, old: Path, new: Path, revision: str) -> list[RowDifferences]:
    """Compare each ``MODEL/AGENT`` folder. A new model's is compared with the one model that there was."""
    old_rows, new_rows = _rows(old), _rows(new)
    found = []
    for row in sorted(old_rows | new_rows):
        title = f"{suite.name} ({_setup_name(row)})"
        before = [other for other in old_rows if other.name == row.name]
        if row in old_rows or len(before) != 1:
            before = [row]
        else:
            title += f" against {_setup_name(before[0].parent)}"
        comparison = _RowComparison(suite, RowDifferences(title))
        comparison.add_folders(old / before[0], new / row, revision)
        found.append(comparison.found)
    return found


def _rows(folder: Path) -> set[Path]:
    return {path.parent.relative_to(folder) for path in folder.glob("*/*/*.json")}


def _setup_name(row: Path) -> str:
    return ", ".join(part.replace("=", ":", 1) for part in row.parts)


class _RowComparison:
    """Fills one ``RowDifferences``."""

    def __init__(self, suite: Suite, found: RowDifferences) -> None:
        self.found = found
        self._outputs = suite.outputs
        self._labels = {case.id: case.expected for case in suite.cases}
        self._edits: dict[tuple[str, str], list[tuple[str, ...]]] = {}
        """By old and new text, which most cases share."""

    def add_folders(self, old: Path, new: Path, revision: str) -> None:
        for name in sorted({path.name for folder in (old, new) for path in folder.glob("*.json")}):
            try:
                self._add_files(old / name, new / name)
            except InfrastructureError as error:
                # Without the file's own name, equal causes can be counted.
                cause = str(error).replace(f" {new / name}", "").replace(str(old / name), f"at {revision}")
                cause = cause.replace(str(old.parent.parent), revision)
                self.found.unreadable.append((cause, Path(name).stem))

    def _add_files(self, old: Path, new: Path) -> None:
        if not new.exists():
            self.found.removed.append(old.stem)
        elif not old.exists():
            self.found.added.append(_name(read_recorded(new), new))
        elif old.read_bytes().splitlines() == new.read_bytes().splitlines():
            self.found.untouched += 1
        else:
            now = read_recorded(new)
            self._add(_name(now, new), read_recorded(old), now)

    def _add(self, name: str, old: Recorded, new: Recorded) -> None:
        edits = []
        for part in old.prompt | new.prompt:
            before, after = texts = old.prompt.get(part, ""), new.prompt.get(part, "")
            if before != after:
                if texts not in self._edits:
                    self._edits[texts] = changed_lines(before.splitlines(), after.splitlines())
                edits += [Edit(part, lines) for lines in self._edits[texts]]
        self.found.edits.update(list(dict.fromkeys(edits)))
        calls = [line for lines in changed_lines(old.calls, new.calls) for line in lines]
        answer = self._answer_changes(old, new)
        if calls or answer:
            self.found.changed.append(ChangedCase(name, calls, answer))
        else:
            self.found.same += 1
            self.found.reworded += old.wording != new.wording
            self.found.other_results += old.results != new.results

    def _answer_changes(self, old: Recorded, new: Recorded) -> list[str]:
        """Compare the outputs, or where neither side gives one, all that was said to the user."""
        lines = []
        if old.ending != new.ending:
            lines.append(f"ending: {old.ending or 'a whole reply'} -> {new.ending or 'a whole reply'}")
        before, after = self._answer(old), self._answer(new)
        if not before and not after:
            said = changed_lines("\n".join(old.replies).splitlines(), "\n".join(new.replies).splitlines())
            return lines + [line for changed in said for line in changed]
        label = self._labels.get(new.case, {})
        for output in self._outputs:
            if (output in before) != (output in after) or not matches(before.get(output), after.get(output)):
                line = f"{output}: {_shown(before, output)} -> {_shown(after, output)}"
                lines.append(f"{line} (expected {label[output]})" if output in label else line)
        return lines

    def _answer(self, recorded: Recorded) -> dict[str, object]:
        """The last that the model gave: in a conversation, a farewell may follow it."""
        for reply in reversed(recorded.replies) if self._outputs else ():
            if answer := read_answer(reply, self._outputs):
                return answer
        return {}


def _name(recorded: Recorded, path: Path) -> str:
    _, at, trial = path.stem.rpartition("@")
    return f"{recorded.case} (trial {trial})" if at else recorded.case


def _shown(answer: dict[str, object], output: str) -> str:
    value = answer.get(output, "no answer")
    return compact_json(value) if isinstance(value, (list, dict)) else str(value)


def changed_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each run of changed lines, marked ``-`` and ``+``. A long line starts near its change."""
    runs = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if kind == "equal":
            continue
        removed, added = list(old[start:end]), list(new[new_start:new_end])
        for index in range(min(len(removed), len(added))):
            skip = common_length(removed[index], added[index]) - _KEPT_BEFORE_A_CHANGE
            if skip > _KEPT_BEFORE_A_CHANGE:
                # The first word stays, which in a call is the tool.
                lead = removed[index][:_KEPT_BEFORE_A_CHANGE].partition(" ")[0]
                removed[index] = f"{lead} ...{removed[index][skip:]}"
                added[index] = f"{lead} ...{added[index][skip:]}"
        runs.append((*(f"- {line}" for line in removed), *(f"+ {line}" for line in added)))
    return runs
