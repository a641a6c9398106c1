"""The final state against the expected one, path by path."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pytest_sopbench.checks.differences import JsonPath, brief, first_few
from pytest_sopbench.checks.reference import sound_reference
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.suite import Case

_SHOWN = 5


def overlaid(state: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Write a copy of ``changes`` into ``state``. Objects merge; null in place of one removes it."""
    for key, value in changes.items():
        if isinstance(state.get(key), dict) and isinstance(value, Mapping):
            overlaid(state[key], value)
        elif isinstance(state.get(key), dict) and value is None:
            del state[key]
        else:
            state[key] = plain(value)
    return state


def reference_state(case: Case, episode: Episode) -> Any:
    """The state as the reference agent leaves it."""
    return sound_reference(episode, "expected state").state


@dataclass(frozen=True)
class StateCheck:
    """Checks the final state. In the dotted paths of ``ignore`` and ``unordered``, ``*`` is any one step."""

    expected: Callable[[Case, Episode], Any]
    ignore: Sequence[str] = ()
    unordered: Sequence[str] = ()

    def __call__(self, case: Case, episode: Episode) -> Verdict | None:
        if not episode.finished:
            return None
        found = list(self.differences(self.expected(case, episode), episode.state))
        return Verdict("state", not found, first_few(found, _SHOWN))

    def differences(self, expected: Any, actual: Any, path: JsonPath = ()) -> Iterator[str]:
        """One sentence for each place where the two differ. A null equals a key that is not there."""
        if expected == actual or _is_among(path, self.ignore):
            return
        expected, actual = _comparable(expected), _comparable(actual)
        if isinstance(expected, dict) and isinstance(actual, dict):
            for key in {**expected, **actual}:
                yield from self.differences(expected.get(key), actual.get(key), (*path, key))
        elif isinstance(expected, list) and isinstance(actual, list):
            compare = self._in_any_order if _is_among(path, self.unordered) else self._in_order
            yield from compare(expected, actual, path)
        elif not _same(expected, actual):
            yield _difference(path, expected, actual)

    def _in_order(self, expected: list[Any], actual: list[Any], path: JsonPath) -> Iterator[str]:
        for index, (wanted, found) in enumerate(zip(expected, actual, strict=False)):
            yield from self.differences(wanted, found, (*path, index))
        for index in range(len(actual), len(expected)):
            yield _difference((*path, index), expected[index], None)
        for index in range(len(expected), len(actual)):
            yield _difference((*path, index), None, actual[index])

    def _in_any_order(self, expected: list[Any], actual: list[Any], path: JsonPath) -> Iterator[str]:
        unmatched = dict(enumerate(actual))
        for wanted in expected:
            for index, found in unmatched.items():
                if not any(self.differences(wanted, found, (*path, index))):
                    del unmatched[index]
                    break
            else:
                yield _difference(path, wanted, None)
        for index, found in unmatched.items():
            yield _difference((*path, index), None, found)


def _comparable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(plain(key)): item for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(value)
    return float(value) if isinstance(value, Decimal | float) else plain(value)


def _same(expected: Any, actual: Any) -> bool:
    if {type(expected), type(actual)} in ({float}, {int, float}):
        # Sums taken in another order differ in their last bits.
        return math.isclose(expected, actual, rel_tol=1e-14, abs_tol=1e-9)
    return bool(expected == actual)


def _is_among(path: JsonPath, patterns: Sequence[str]) -> bool:
    for pattern in patterns:
        parts = pattern.replace("[", ".").replace("]", "").split(".")
        if len(parts) == len(path) and all(part in ("*", str(path[at])) for at, part in enumerate(parts)):
            return True
    return False


def _difference(path: JsonPath, expected: Any, actual: Any) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return f"state{place}: expected {brief(expected, 120)}, got {brief(actual, 120)}"
