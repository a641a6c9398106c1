"""Puts the entries of one conversation in order, and says what is missing from them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_sopbench.core.json_data import canonical_json
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.core.transcript import Transcript
from pytest_sopbench.loaders.logs.bodies import Bodies
from pytest_sopbench.loaders.logs.entry import LogEntry

_START_DROPPED = (
    "its first messages were dropped. Export all its spans, or raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
)
_START_ELSEWHERE = "it continues a response that is not in the log. Add the log that holds its start"
_CALL_ELSEWHERE = "it has a tool's result without the call. Add the log that holds its start"
_OUT_OF_ORDER = "its requests disagree on the order of the calls. Give each conversation an id of its own"
_CHAINED = (
    "a Responses span does not say which response it continues. Set gen_ai.conversation.id on the spans"
)
_NO_REPLY = "it holds no reply of the agent"


class Piece(NamedTuple):
    """An entry without its raw bodies, and what they said."""

    entry: LogEntry
    bodies: Bodies


@dataclass
class LoggedConversation:
    """All that the logs show of one conversation."""

    id: str
    place: str
    """The file and the line of its first entry."""
    transcript: Transcript = field(default_factory=Transcript)
    tools: dict[str, ToolSpec] = field(default_factory=dict)
    """The tools that the model was offered, if the log has them."""
    ran: Counter[str] = field(default_factory=Counter)
    """How often the log says that each tool ran, apart from the messages."""
    hosted: set[str] = field(default_factory=set)
    columns: dict[str, Any] = field(default_factory=dict)
    gap: str = ""
    """What the log lacks, and the fix. No rule can be checked on a conversation with a gap."""


def assemble(name: str, place: str, pieces: Sequence[Piece]) -> LoggedConversation:
    """``pieces`` are in the order of their times."""
    conversation = LoggedConversation(name, place)
    for entry, _ in pieces:
        conversation.columns |= entry.columns
        if entry.tool:
            conversation.ran[entry.tool] += 1
    calls = _each_call_once(pieces)
    merger = _Merger(conversation.transcript)
    for piece in calls:
        conversation.tools |= piece.bodies.tools
        conversation.hosted.update(piece.bodies.hosted)
        merger.add(piece)
    merger.finish()
    if _may_be_a_fragment(calls) and not any(entry.conversation for entry, _ in pieces):
        merger.gaps.append(_CHAINED)
    if not conversation.transcript.replies:
        merger.gaps.append(_NO_REPLY)
    conversation.gap = next(iter(merger.gaps), "")
    return conversation


def _may_be_a_fragment(calls: Sequence[Piece]) -> bool:
    """An application that sends earlier replies back does not chain its requests."""
    if not any(entry.may_be_chained for entry, _ in calls):
        return False
    return not any(message.role == "assistant" for _, bodies in calls for message in bodies.history)


def _each_call_once(pieces: Sequence[Piece]) -> list[Piece]:
    """Several layers may each log one call, some of them without its content. The innermost copy serves."""
    parents = {entry.span: entry.parent for entry, _ in pieces if entry.span}
    calls = [piece for piece in pieces if piece.entry.is_call]
    readable = {entry.span for entry, bodies in calls if entry.span and not bodies.gap}
    wrappers = {outer for span in readable for outer in _ancestors(span, parents)}
    readable_ids = {bodies.response_id for _, bodies in calls if bodies.response_id and not bodies.gap}
    kept: list[Piece] = []
    for piece in calls:
        entry, bodies = piece
        if entry.span in wrappers:
            continue
        if bodies.gap and (bodies.response_id in readable_ids or entry.parent in readable - wrappers):
            continue
        if not any(_is_a_copy(piece, other) for other in kept):
            kept.append(piece)
    return kept


def _is_a_copy(one: Piece, other: Piece) -> bool:
    if one.entry.span and (one.entry.trace, one.entry.span) == (other.entry.trace, other.entry.span):
        return True
    same_response = one.bodies.response_id and one.bodies.response_id == other.bodies.response_id
    return bool(same_response) and one.bodies.reply == other.bodies.reply


def _ancestors(span: str, parents: dict[str, str]) -> set[str]:
    found: set[str] = set()
    while (span := parents.get(span, "")) and span not in found:
        found.add(span)
    return found


def reply_key(reply: Message) -> Hashable:
    """Equal for a reply and for the copy of it that a later request holds."""
    if reply.calls:
        return tuple((call.name, canonical_json(call.arguments)) for call in reply.calls)
    return "".join(reply.text.split())


class _Merger:
    """Adds to a transcript what each request shows for the first time."""

    def __init__(self, transcript: Transcript) -> None:
        self.gaps: list[str] = []
        self._transcript = transcript
        self._replies: Counter[Hashable] = Counter()
        self._call_ids: set[str] = set()
        self._response_ids: set[str] = set()
        self._opening: list[Message] = []
        self._unanswered: list[Message] = []

    def add(self, piece: Piece) -> None:
        entry, bodies = piece
        history = bodies.history
        if bodies.gap:
            self.gaps.append(bodies.gap)
            return
        if bodies.previous_id and bodies.previous_id not in self._response_ids:
            self.gaps.append(_START_ELSEWHERE)
        self._response_ids.add(bodies.response_id)
        if entry.whole and history[:2] != self._opening:
            # This is the next part of the conversation, and not all of it again.
            self._replies.clear()
            self._opening = history[:2]
        if not history and bodies.reply is None:
            return
        if any(message not in history for message in self._unanswered if message.role != "assistant"):
            self.finish()
        rest = self._add_earlier_replies(history, entry.lost_its_start)
        self._unanswered = []
        if bodies.reply is None:
            self._unanswered = rest
        else:
            self._add_reply(rest, bodies.reply)

    def finish(self) -> None:
        self._note(self._unanswered)
        self._transcript.add_history(self._unanswered)

    def _add_earlier_replies(self, history: list[Message], lost_its_start: bool) -> list[Message]:
        """Add the replies that no entry has shown yet. Return the history from its last reply on."""
        met: Counter[Hashable] = Counter()
        start, overlaps, has_new_calls = 0, False, False
        for index, message in enumerate(history):
            if message.role != "assistant":
                continue
            key = reply_key(message)
            met[key] += 1
            if met[key] > self._replies[key]:
                if lost_its_start and not overlaps:
                    self.gaps.append(_START_DROPPED)
                self._add_reply(history[start:index], message)
                has_new_calls = has_new_calls or bool(message.calls)
            else:
                overlaps = True
                if has_new_calls:
                    self.gaps.append(_OUT_OF_ORDER)
            start = index
        if lost_its_start and not overlaps:
            self.gaps.append(_START_DROPPED)
        return history[start:]

    def _add_reply(self, history: list[Message], reply: Message) -> None:
        self._note(history)
        self._transcript.add_model_call(history, reply)
        self._replies[reply_key(reply)] += 1
        self._call_ids.update(call.id for call in reply.calls)

    def _note(self, history: Sequence[Message]) -> None:
        """Keep the user's last words, and any result whose call is missing."""
        asked = self._call_ids.union(call.id for message in history for call in message.calls)
        for message in history:
            if message.role == "user":
                self._transcript.user_said = message.text
            elif message.role == "tool" and not _may_answer(message, asked):
                self.gaps.append(_CALL_ELSEWHERE)


def _may_answer(result: Message, call_ids: set[str]) -> bool:
    """Where either side has no id, any call will do."""
    return bool(call_ids) and (not result.call_id or not call_ids.isdisjoint((result.call_id, "")))
