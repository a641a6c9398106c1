"""A team's own database as the state of a case: what the ``sop_state`` fixture reads."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from pytest_sopbench.core.awaiting import attempt
from pytest_sopbench.core.errors import InfrastructureError, error_text, interruption, raised_at
from pytest_sopbench.core.json_data import canonical_json, digest, plain
from pytest_sopbench.core.suite import Case
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.gateway import Gateway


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
        self.changes = changes = _changes_by_table(self._first, last)
        if gateway.player.recorded and gateway.player.has_replayed_a_service:
            recorded = gateway.player.recorded.database_changes
            if recorded is None or Counter(recorded) - Counter(changes):
                self.changes = recorded
                raise InfrastructureError(
                    "the recorded run changed more of the database that sop_state reads than this one, or "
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


def _changes_by_table(first: dict[str, Any], last: dict[str, Any]) -> dict[str, int]:
    """Counts, since new ids and times differ from run to run. A table's name may be private."""
    counts = {digest(name, 8): _count_changes(first.get(name), last.get(name)) for name in first | last}
    return {name: count for name, count in sorted(counts.items()) if count}


def _count_changes(old: Any, new: Any) -> int:
    if old == new:
        return 0
    if isinstance(old, dict) and isinstance(new, dict):
        return sum(_count_changes(old.get(key), new.get(key)) for key in old | new)
    if isinstance(old, list) and isinstance(new, list):
        # A new row may land anywhere in a list that is sorted by a random id.
        gone, added = _without(old, new), _without(new, old)
        return sum(map(_count_changes, gone, added)) + abs(len(gone) - len(added))
    return 1


def _without(rows: list[Any], others: list[Any]) -> list[Any]:
    unmatched = Counter(map(canonical_json, others))
    left = []
    for row in rows:
        text = canonical_json(row)
        unmatched[text] -= 1
        if unmatched[text] < 0:
            left.append(row)
    return left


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
