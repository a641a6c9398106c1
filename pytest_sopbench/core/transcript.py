"""Puts what was seen of a case in order: model calls, tool calls and the turns of the dialogue."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.json_data import canonical_json
from pytest_sopbench.core.messages import Message, ToolCall, why_broken


@dataclass(slots=True, eq=False)
class AskedCall:
    """A call that a model asked for. Its result is known from a later request, or because we ran it."""

    request: ToolCall
    reply: int
    result: Message | None = None
    logged: bool = False
    """The tool is a suite's or is wrapped, so the call has a ``Call`` of its own."""
    call: Call | None = None
    """That ``Call``, once the tool has returned."""
    user_said: str = ""
    answered_before: int = 0
    """The number of the first reply that came after the result."""


class Transcript:
    """Thread-safe. ``opening`` gives the first turn if anything happens before the agent calls a model."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.calls: list[Call | AskedCall] = []
        self.replies: list[Message] = []
        self.recorded_places: dict[int, int] = {}
        """By its number, where each replayed reply stands in the recording."""
        self.answered: set[tuple[str, str]] = set()
        """The tool and the arguments of each call that ``note_answered`` found."""
        self.unpaired: set[str] = set()
        """The tools of a reply that got more results than it had calls, with no ids to tell whose."""
        self.opening: Callable[[], str] = str
        self.user_said = ""
        """The last turn of the real user, which a message with the role "user" need not be."""
        self.tool_name: Callable[[str], str] | None = None
        """Gives the suite's name for a tool that a model may know by another."""
        self._waiting: list[AskedCall] = []
        self._known_ids: set[str] = set()
        self._not_yet_sent: list[str] = []
        self._lock = threading.Lock()

    def add_model_call(self, history: Sequence[Message], reply: Message, place: int | None = None) -> None:
        """Add what is new in a request, and the reply. A history may be trimmed, or a sub-agent's."""
        with self._lock:
            self._add_history(history)
            if self.tool_name is not None:
                reply = _renamed(reply, self.tool_name)
            self.messages.append(reply)
            for request in reply.calls:
                asked = AskedCall(request, len(self.replies), user_said=self.user_said)
                # A call in a reply that was cut off counts only once it is answered: some agents run it.
                if not why_broken(reply):
                    self.calls.append(asked)
                self._waiting.append(asked)
                self._known_ids.add(request.id)
            if place is not None:
                self.recorded_places[len(self.replies)] = place
            self.replies.append(reply)

    def add_history(self, history: Sequence[Message]) -> None:
        """Add what is new in a request that has no reply."""
        with self._lock:
            self._add_history(history)

    def note_answered(self, history: Sequence[Message]) -> None:
        """Note the calls whose results end a request. They ran, whether or not a reply showed them."""
        history = self._with_suites_names(history)
        start = _after_last_reply(history)
        with self._lock:
            for index, result, call in _results_with_their_calls(history):
                if index < start:
                    continue
                if call:
                    self.answered.add((call.name, canonical_json(call.arguments)))
                elif start and not result.call_id:
                    self.unpaired.update(asked.name for asked in history[start - 1].calls)

    def _add_history(self, history: Sequence[Message]) -> None:
        history = self._with_suites_names(history)
        start = _after_last_reply(history)
        if self._waiting:
            self._add_results(history, start)
        for message in history[start:]:
            if message.role == "user" and not any(text in message.text for text in self._not_yet_sent):
                self.messages.append(message)
        self._not_yet_sent.clear()

    def _with_suites_names(self, history: Sequence[Message]) -> Sequence[Message]:
        if self.tool_name is None:
            return history
        return [_renamed(message, self.tool_name) for message in history]

    def _add_results(self, history: Sequence[Message], new_from: int) -> None:
        results = list(_results_with_their_calls(history))
        for place, (index, result, request) in enumerate(results):
            is_new = index >= new_from
            asked = self._answered_by(result, request, is_new)
            if asked is None or asked.logged:
                continue
            # Where one id is used again, a repeated call looks just like the one before it.
            if is_new or request is None or all(request != later for _, _, later in results[place + 1 :]):
                self._answer(asked, replace(result, call_id=asked.request.id, name=asked.request.name))

    def _answered_by(self, result: Message, request: ToolCall | None, is_new: bool) -> AskedCall | None:
        """Find a result's call by its id or, where the server sent none, by its tool and arguments."""
        candidates = sorted(self._waiting, key=lambda asked: -asked.reply)
        if result.call_id and result.call_id in self._known_ids:
            candidates = [asked for asked in candidates if asked.request.id == result.call_id]
        elif not is_new:
            return None
        name = request.name if request else result.name
        if name:
            candidates = [asked for asked in candidates if asked.request.name == name]
        for asked in candidates:
            if request is None or asked.request.arguments == request.arguments:
                return asked
        # Some servers use one id again and again, so only a new result may differ in its arguments.
        return candidates[0] if candidates and is_new else None

    def _answer(self, asked: AskedCall, result: Message) -> None:
        asked.result, asked.answered_before = result, len(self.replies)
        self._waiting.remove(asked)
        if why_broken(self.replies[asked.reply]):
            self.calls.append(asked)
        self.messages.append(result)

    def start_call(self, name: str, arguments: object) -> AskedCall | None:
        """Return the model's request for a call that is about to be logged, if a model asked for it."""
        with self._lock:
            found = None
            for asked in self._waiting:
                if asked.request.name != name or asked.logged:
                    continue
                if found is None or _likelihood(asked, arguments) > _likelihood(found, arguments):
                    found = asked
            if found:
                found.logged = True
            return found

    def finish_call(self, call: Call, asked: AskedCall | None) -> None:
        """Add a logged call and its result. ``asked`` is what ``start_call`` returned for it."""
        with self._lock:
            self.calls.append(call)
            call_id = asked.request.id if asked else ""
            result = Message("tool", call.text, call_id=call_id, is_error=call.error, name=call.tool)
            if asked:
                asked.call = call
                self._answer(asked, result)
                return
            self._open()
            self.messages += [Message("assistant", calls=(ToolCall("", call.tool, call.arguments),)), result]
            self._not_yet_sent.append(f"Observation: {call.text}")

    def add_agents_words(self, text: str) -> None:
        """Add what the agent said to the user, unless it merely passed on the model's last reply."""
        with self._lock:
            self._open()
            last = self.messages[-1] if self.messages else None
            if text.strip() and not (last and last.role == "assistant" and text.strip() in last.text):
                self.messages.append(Message("assistant", text))

    def add_users_words(self, text: str) -> None:
        with self._lock:
            self.messages.append(Message("user", text))
            self._not_yet_sent.append(text)
            self.user_said = text

    def _open(self) -> None:
        if not self.messages and (opening := self.opening()):
            self.messages.append(Message("user", opening))


def _after_last_reply(history: Sequence[Message]) -> int:
    start = len(history)
    while start and history[start - 1].role != "assistant":
        start -= 1
    return start


def _renamed(message: Message, tool_name: Callable[[str], str]) -> Message:
    calls = tuple(replace(call, name=tool_name(call.name)) for call in message.calls)
    return replace(message, calls=calls, name=tool_name(message.name))


def _likelihood(asked: AskedCall, arguments: object) -> tuple[int, bool]:
    """A call is likeliest to be one of the latest reply and, within it, one with the same arguments."""
    return asked.reply, asked.request.arguments == arguments


def _results_with_their_calls(history: Sequence[Message]) -> Iterator[tuple[int, Message, ToolCall | None]]:
    """Yield each result with its place and the call that it answers, which a chained request lacks."""
    open_calls: list[ToolCall] = []
    for index, message in enumerate(history):
        if message.role == "assistant":
            follows_a_call = index and history[index - 1].role == "assistant"
            open_calls = [*open_calls, *message.calls] if follows_a_call else list(message.calls)
        elif message.role == "tool":
            request = _call_of(message, open_calls)
            if request:
                open_calls.remove(request)
            yield index, message, request


def _call_of(result: Message, calls: Sequence[ToolCall]) -> ToolCall | None:
    for call in calls:
        if result.call_id and call.id:
            if call.id == result.call_id:
                return call
        elif result.name in ("", call.name):
            return call
    return None
