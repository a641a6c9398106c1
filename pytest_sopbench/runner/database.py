"""A team's own database as the state of a case: what the ``sop_state`` fixture reads."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from pytest_sopbench.core.awaiting import attempt
from pytest_sopbench.core.errors import InfrastructureError, error_text, interruption, raised_at
from pytest_sopbench.core.json_data import digest, plain
from pytest_sopbench.core.suite import Case
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.gateway import Gateway

_Row = tuple[tuple[str, ...], frozenset[tuple[str, str]]]


class Database:
    """Reads the database before and after one trial.

    We can read it and never reset it. So the suite's tools, and through them the reference agent, get a
    copy of the first state as ``ctx.state``.
    """

    def __init__(self, read: Callable[[], object]) -> None:
        self._read = read
        self._first: dict[str, Any] = {}
        self.changes: dict[str, int] | None = None
        """What to record of the trial's changes, also of those made by a request that is only replayed."""

    def start(self, case: Case, tools: ToolRegistry) -> Case:
        """Read the first state, and return the case with it."""
        if not isinstance(tools.context.state, dict):
            raise InfrastructureError("this suite has a state of its own. Have sop_state return None for it.")
        self._first = self._snapshot()
        _fill(tools.context.state, self._first)
        return replace(case, state=self._first)

    def require_unchanged(self) -> None:
        """Call it after the reference agent has run, and before the agent does."""
        if self._snapshot() != self._first:
            raise InfrastructureError(
                "the database that sop_state reads changed while the reference agent ran. Have reference.py "
                "and the suite's tools change only ctx.state, which is a copy of it, or remove reference.py."
            )

    def finish(self, tools: ToolRegistry, gateway: Gateway) -> None:
        """Leave the final state in ``ctx.state``: the database, unless the agent worked on the copy."""
        last = self._snapshot()
        self.changes = changes = changes_between(self._first, last)
        if gateway.player.recorded and gateway.player.has_replayed_a_service:
            recorded = gateway.player.recorded.database_changes
            if recorded is None or Counter(recorded) - Counter(changes):
                self.changes = recorded
                raise InfrastructureError(
                    "the recorded run made a change to the database that this one did not, or "
                    "had no sop_state to tell. A service whose answers were replayed may have made the "
                    "change. Name that service with --sop-unrecorded-host, or record again with "
                    "--sop-record=all."
                )
        if last == self._first:
            return
        if tools.context.state not in (self._first, last):
            raise InfrastructureError(
                "the case changed both ctx.state and the database that sop_state reads, so it has no one "
                "final state. Have the agent's tools change only one of them."
            )
        _fill(tools.context.state, last)

    def _snapshot(self) -> dict[str, Any]:
        value, error = attempt(self._read)
        if error is not None:
            raise interruption(error) or InfrastructureError(
                f"the function of sop_state raised {error_text(error)}{raised_at(error)}. Correct it."
            )
        try:
            state = plain(json.loads(json.dumps(value, default=_json_value)))
        except (TypeError, ValueError) as error:
            raise InfrastructureError(
                f"the function of sop_state must return JSON values: {error}."
            ) from None
        if not isinstance(state, dict):
            raise InfrastructureError(
                f"the function of sop_state returned a {type(value).__name__}. "
                'Return a dict, such as {"orders": ...}.'
            )
        return state


def changes_between(first: dict[str, Any], last: dict[str, Any]) -> dict[str, int]:
    """Count the rows that came or went, each under a digest of its table and its values.

    Ids and times differ from run to run, so all keys and values that hold a digit count as one.
    """
    before, after = Counter(_rows(first)), Counter(_rows(last))
    # Rows that only changed places are a change too.
    counts: Counter[str] = Counter(["any"] if first != last else [])
    for sign, rows in (("+", after - before), ("-", before - after)):
        for (path, cells), count in rows.items():
            words = [_without_digits(path), sorted(map(_without_digits, cells))]
            # Too short to give a private value away.
            counts[digest(repr([sign, *words]), 4)] += count
    return dict(sorted(counts.items()))


def _rows(value: Any, path: tuple[str, ...] = ()) -> Iterator[_Row]:
    """Yield the plain values of each object, with the keys that lead to it. Places in lists are left out."""
    if isinstance(value, list):
        for item in value:
            yield from _rows(item, path)
        return
    cells = []
    for key, item in value.items() if isinstance(value, dict) else [("", value)]:
        if isinstance(item, (dict, list)):
            yield from _rows(item, (*path, key))
        else:
            cells.append((key, str(item)))
    yield path, frozenset(cells)


def _without_digits(words: tuple[str, ...]) -> list[str]:
    return ["*" if any(map(str.isdigit, word)) else word for word in words]


def _fill(state: dict[str, Any], content: dict[str, Any]) -> None:
    # In place, since a suite with deliverables keeps its workspace on this object.
    state.clear()
    state.update(plain(content))


def _json_value(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    converted = plain(value)
    if converted == repr(value):
        # Such a text need not change when the object does.
        raise TypeError(
            f"it holds a {type(value).__name__}; convert that to a dict, a list, text or a number"
        )
    return converted
