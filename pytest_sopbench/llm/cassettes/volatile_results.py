"""The results of a case's volatile tools, which are recorded and replayed beside its model calls."""

from __future__ import annotations

import json
from collections import defaultdict, deque
from dataclasses import replace
from functools import cached_property
from typing import Any

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.errors import Stale
from pytest_sopbench.core.json_data import canonical_json, digest, shorten
from pytest_sopbench.llm.cassettes.cassette import Cassette
from pytest_sopbench.llm.cassettes.context import ReplayContext
from pytest_sopbench.llm.cassettes.volatile import renamed_values, same_shape


class VolatileResults:
    """Gives each call its recorded result, and collects the results for the next recording."""

    def __init__(self, recorded: Cassette | None, context: ReplayContext) -> None:
        self.results: list[dict[str, Any]] = []
        self.recorded_values: dict[str, str] = {}
        """For each new id that a volatile tool made, the recorded one that the agent got in its place."""
        self.were_renewed = False
        """Whether a live run found a recorded result stale."""
        self._recorded = recorded
        self._context = context
        self._old_results: dict[str, deque[dict[str, Any]]] = defaultdict(deque)
        if recorded and recorded.tools_version == context.tools_version:
            for result in recorded.tool_results:
                self._old_results[result["call"]].append(result)

    def played(self, call: Call, is_replaying: bool) -> Call:
        """The call with its recorded result, or as it will be recorded."""
        name = f"{call.tool} {digest(canonical_json(call.arguments), 8)}"
        result = self._recorded_result(name, call) if is_replaying else None
        result = result or self._new_result(name, call)
        self.results.append(result)
        return self._with_result(call, result)

    @cached_property
    def data_digest(self) -> str:
        return self._context.data_digest()

    def _new_result(self, name: str, call: Call) -> dict[str, Any]:
        context = self._context
        result = {
            "call": name,
            "text": context.redactor.conceal_result(call.text),
            "is_json": call.is_json,
            "error": call.error,
            "succeeded": call.succeeded,
        }
        if context.journal is None:
            return result
        key = f"{name} {context.tools_version} {self.data_digest}"
        paid_for = context.journal.take_result(key)
        if paid_for and same_shape(old := _value(self._with_result(call, paid_for)), _value(call)):
            self.recorded_values.update(renamed_values(_value(call), old))
            return paid_for
        context.journal.add_result(key, result)
        return result

    def _with_result(self, call: Call, result: dict[str, Any]) -> Call:
        return replace(
            call,
            text=self._context.redactor.reveal_result(result["text"], call.text),
            is_json=result["is_json"],
            error=result["error"],
            succeeded=result["succeeded"],
        )

    def _recorded_result(self, name: str, call: Call) -> dict[str, Any] | None:
        if not self._old_results.get(name):
            return None
        result = self._old_results[name].popleft()
        recorded = self._with_result(call, result)
        stale = self._why_result_is_stale(recorded, call)
        if stale is None:
            self.recorded_values.update(renamed_values(_value(call), _value(recorded)))
            return result
        if not self._context.allow_live:
            raise stale
        self._old_results.clear()
        self.were_renewed = True
        return None

    def _why_result_is_stale(self, old: Call, new: Call) -> Stale | None:
        # A suite that has a version of its tools has vouched for their code and their data.
        if self._recorded is None or self._context.tools_version:
            return None
        if self._recorded.data_digest and self._recorded.data_digest != self.data_digest:
            return Stale(f"the case's data changed, which the volatile tool {new.tool} may read")
        # A recorded failure stands: the recording shows how the model met it.
        if old.error:
            return None
        scrub = self._context.redactor.scrub
        detail = f"- {shorten(scrub(old.text))}\n+ {shorten(scrub(new.text))}"
        if new.error:
            return Stale(f"the volatile tool {new.tool} now fails", detail)
        if not same_shape(_value(old), _value(new)):
            return Stale(f"the result of the volatile tool {new.tool} changed its shape", detail)
        return None


def _value(call: Call) -> Any:
    """A tool may return its JSON as text."""
    try:
        return json.loads(call.text) if call.is_json or call.text.startswith(("{", "[")) else call.text
    except ValueError:
        return call.text
