"""Where two JSON values differ, by JSON path, and how a check words it."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from pytest_sopbench.answers.values import can_pair
from pytest_sopbench.core.json_data import canonical_json, shorten

JsonPath = tuple[str | int, ...]
_SHOWN = 120


class Absent(Enum):
    """The value of a key that only the other side has."""

    KEY = "nothing"


ABSENT = Absent.KEY


@dataclass(frozen=True)
class Mismatch:
    """A place in the reply whose value is not the expected one."""

    path: JsonPath
    expected: Any
    given: Any

    def __str__(self) -> str:
        return f"{path_text(self.path)}: expected {_shown(self.expected)}, got {_shown(self.given)}"


def _shown(value: Any) -> str:
    """Two long lists may start alike, so one that is cut short is shown with its length."""
    text = ABSENT.value if value is ABSENT else repr(value)
    length = f" (length {len(value)})" if isinstance(value, list) and len(text) > _SHOWN else ""
    return shorten(text, _SHOWN) + length


def path_text(path: Sequence[str | int]) -> str:
    """Such as ``$.items[0]["unit price"]``."""
    return "$" + "".join(
        f".{step}" if str(step).isidentifier() else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    )


def folded(text: str) -> str:
    return " ".join(text.lower().split())


def same_scalar(expected: Any, given: Any) -> bool:
    """Equality by JSON type: step ``"1.10"`` is not ``"1.1"``, and ``true`` is not ``1``."""
    if isinstance(expected, str) and isinstance(given, str):
        return folded(expected) == folded(given)
    return isinstance(expected, bool) == isinstance(given, bool) and bool(expected == given)


@dataclass(frozen=True)
class Comparer:
    """One set of rules, which holds at every depth."""

    ignored: Collection[str] = ()
    """Key names, or dotted paths from the root that leave out list positions."""
    ordered: bool = True
    same: Callable[[Any, Any], bool] = same_scalar
    """Judges all but two objects or two lists. Either side may be ``ABSENT``."""

    def differences(self, expected: Any, given: Any, path: JsonPath = ()) -> Iterator[Mismatch]:
        if isinstance(expected, dict) and isinstance(given, dict):
            for key in {**expected, **given}:
                if not self.ignores((*path, key)):
                    values = expected.get(key, ABSENT), given.get(key, ABSENT)
                    yield from self.differences(*values, (*path, key))
        elif isinstance(expected, list) and isinstance(given, list):
            yield from self._in_lists(expected, given, path)
        elif not self.same(expected, given):
            yield Mismatch(path, expected, given)

    def ignores(self, path: JsonPath) -> bool:
        if not self.ignored:
            return False
        return path[-1] in self.ignored or ".".join(s for s in path if isinstance(s, str)) in self.ignored

    def compared_part(self, value: Any, path: JsonPath = ()) -> Any:
        """The value without what does not count: ignored keys, and the order of unordered lists."""
        if isinstance(value, dict):
            kept = (key for key in value if not self.ignores((*path, key)))
            return {key: self.compared_part(value[key], (*path, key)) for key in kept}
        if isinstance(value, list):
            items = [self.compared_part(item, path) for item in value]
            return items if self.ordered else sorted(items, key=lambda item: canonical_json(item).lower())
        return value

    def _in_lists(self, expected: list[Any], given: list[Any], path: JsonPath) -> Iterator[Mismatch]:
        def between(wanted: int, at: int) -> list[Mismatch]:
            return list(self.differences(expected[wanted], given[at], (*path, at)))

        if len(expected) != len(given):
            yield Mismatch(path, expected, given)
            return
        places = range(len(given))
        in_order = [difference for at in places for difference in between(at, at)]
        if self.ordered or not in_order:
            yield from in_order
            return
        gaps = [[len(between(wanted, at)) for at in places] for wanted in places]
        if not can_pair([[at for at in places if not row[at]] for row in gaps]):
            for wanted, at in _nearest_pairs(gaps):
                yield from between(wanted, at)


def _nearest_pairs(gaps: list[list[int]]) -> list[tuple[int, int]]:
    """Pairs the most alike items first, so that a miss names the field and not the whole list."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    ranked = sorted((gap, wanted, at) for wanted, row in enumerate(gaps) for at, gap in enumerate(row))
    for _, wanted, at in ranked:
        if wanted not in pairs and at not in taken:
            pairs[wanted] = at
            taken.add(at)
    return sorted(pairs.items())


def first_few(faults: Sequence[object], shown: int) -> str:
    """The first faults as one reason, with a count of the rest."""
    rest = [f"and {len(faults) - shown} more"] if len(faults) > shown else []
    return "; ".join([*map(str, faults[:shown]), *rest])


def brief(value: object, limit: int) -> str:
    return "nothing" if value is None else shorten(repr(value), limit)
