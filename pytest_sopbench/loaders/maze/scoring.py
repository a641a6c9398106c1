"""The two ways to score a SOP-Maze reply: ours, and the one that its authors publish."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_sopbench.answers.decision import UnreadableError
from pytest_sopbench.checks.differences import ABSENT, Comparer, JsonPath, Mismatch, folded, same_scalar
from pytest_sopbench.checks.structured import StructuredCheck
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.json_data import canonical_json, digest, plain
from pytest_sopbench.core.suite import Case


@dataclass(frozen=True)
class MazeCheck(StructuredCheck):
    """The benchmark's rules for values outside lists, applied inside them too. Order never counts."""

    def comparer(self, output: str = "") -> Comparer:
        return Comparer(self.ignored, ordered=False, same=_same)

    def differences(self, expected: Mapping[str, Any], answer: Any) -> Iterator[Mismatch]:
        return self.comparer().differences(dict(expected), answer)

    def label(self, case: Case) -> str:
        """Equal for the cases that one answer would pass."""
        return digest(canonical_json(self.comparer().compared_part(dict(case.expected))).lower(), 8)


def _same(expected: Any, given: Any) -> bool:
    return expected is ABSENT or same_scalar(expected, given)


@dataclass(frozen=True)
class UpstreamCheck(MazeCheck):
    """Keeps every quirk of the published scorer, so that figures can be set beside the paper's."""

    def read(self, case: Case, episode: Episode) -> Any:
        import json_repair

        if not isinstance(episode.answer, str):
            return plain(episode.answer)
        try:
            return json_repair.loads(json_repair.repair_json(episode.answer, ensure_ascii=False))
        except Exception:
            raise UnreadableError("the reply's JSON is beyond repair") from None

    def differences(self, expected: Mapping[str, Any], answer: Any) -> Iterator[Mismatch]:
        return self._below(dict(expected), answer, ())

    def _below(self, expected: Any, given: Any, path: JsonPath) -> Iterator[Mismatch]:
        if isinstance(expected, dict) and isinstance(given, dict):
            for key, value in expected.items():
                if key not in self.ignored and key.rpartition(".")[2] not in self.ignored:
                    yield from self._below(value, given.get(key, ABSENT), (*path, key))
        elif not self._agree(expected, given):
            finer = list(self.comparer().differences(expected, given, path))
            yield from finer or [Mismatch(path, expected, given)]

    def _agree(self, expected: Any, given: Any) -> bool:
        if isinstance(expected, list) and isinstance(given, list):
            return len(expected) == len(given) and self._texts(expected) == self._texts(given)
        if isinstance(expected, str) and isinstance(given, str):
            return folded(expected) == folded(given)
        return bool(expected == given)

    def _texts(self, items: list[Any]) -> set[str]:
        texts = set()
        for item in items:
            if isinstance(item, dict):
                item = {key: value for key, value in item.items() if key not in self.ignored}
            texts.add(_text(item))
        return texts


def _text(value: Any) -> str:
    """The same for values that differ only in the order of keys and items."""
    if isinstance(value, dict):
        return "{" + ",".join(sorted(f"{json.dumps(key)}:{_text(item)}" for key, item in value.items())) + "}"
    if isinstance(value, list):
        return "[" + ",".join(sorted(map(_text, value))) + "]"
    return json.dumps(value)
