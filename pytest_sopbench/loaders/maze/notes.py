"""What a reader of a scenario's results should know."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case

_UPSTREAM = "Scored with upstream scoring: replies are repaired and compared as SOP-Maze's authors do."
_CORRECTED = "Scored with corrected SOP-Maze rules. For the published ones, select upstream scoring."


class Notes(Sequence[str]):
    """Worked out when first read. pytest loads every file of a folder to run one, and validating is slow."""

    def __init__(self, upstream: bool, keys: Sequence[tuple[Case, OutputSchema | None]]) -> None:
        self._upstream, self._keys = upstream, keys

    def __getitem__(self, index: Any) -> Any:
        return self._lines[index]

    def __len__(self) -> int:
        return len(self._lines)

    @cached_property
    def _lines(self) -> tuple[str, ...]:
        return (_UPSTREAM if self._upstream else _CORRECTED, *self._on_answer_keys())

    def _on_answer_keys(self) -> Iterator[str]:
        try:
            faults = [
                f"{case.id} at {place}"
                for case, schema in self._keys
                if schema and (place := (schema.fault(case.expected) or "").partition(": ")[0])
            ]
        except SuiteError as error:
            yield str(error)
        else:
            if faults:
                yield f"Answer keys that break their own schema: {', '.join(faults)}."
