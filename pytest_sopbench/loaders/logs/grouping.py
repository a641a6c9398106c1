"""Finds the conversations in log files, whose entries may lie far apart and in any order.

Entries wait in a temporary file, and only what links them stays in memory.
"""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.messages import Message
from pytest_sopbench.files.json_stream import Record, read_records
from pytest_sopbench.llm.dialects import NOT_THIS_FORMAT
from pytest_sopbench.loaders.logs.bodies import read_bodies
from pytest_sopbench.loaders.logs.containers import read_record
from pytest_sopbench.loaders.logs.conversation import LoggedConversation, Piece, assemble, reply_key
from pytest_sopbench.loaders.logs.entry import LogEntry
from pytest_sopbench.loaders.logs.turns import is_turn

Reader = Callable[[Any], Iterable[LogEntry] | None]

_PAGE_KEYS = ("data", "runs", "conversations")
_UNKNOWN = "it is in no known log format. Add a reader with the hook pytest_sop_read_log"


@dataclass(slots=True)
class _Link:
    """What ties an entry to others. Texts are held as their hashes, and 0 stands for none."""

    offset: int
    time: float
    conversation: str
    trace: int
    is_the_agents: bool
    """It is a call of a model or a tool, and not just any span of the application."""
    offers: tuple[int, ...]
    """What a later request that continues this one will show."""
    needs: tuple[int, ...]


def read_logs(
    paths: Sequence[Path], read: Reader = read_record, redact: Callable[[str], str] = str
) -> Iterator[LoggedConversation]:
    """Yield every conversation, under a redacted id of its own.

    A record that cannot be read is a conversation too, with a gap and nothing else.
    """
    uses: Counter[str] = Counter()
    for conversation in _conversations(paths, read):
        conversation.id = redact(conversation.id)
        uses[conversation.id] += 1
        while uses[conversation.id] > 1:
            conversation.id += f" ({uses[conversation.id]})"
            uses[conversation.id] += 1
        yield conversation


def _conversations(paths: Sequence[Path], read: Reader) -> Iterator[LoggedConversation]:
    links = []
    with tempfile.TemporaryFile() as spool:
        for path in {path.resolve(): path for path in paths}.values():
            record = None
            for record in read_records(path, is_turn):
                name, place = f"{path.name}:{record.number}", f"{path}, line {record.line}"
                entries, fault = _entries(record, read)
                if fault:
                    yield LoggedConversation(name, place, gap=f"{place}: {fault}")
                for entry in entries:
                    piece = Piece(replace(entry, request=None, response=None), read_bodies(entry))
                    if entry.whole and not entry.conversation:
                        yield assemble(entry.name or name, place, [piece])
                        continue
                    links.append(_link(piece, spool.tell()))
                    pickle.dump((name, place, piece), spool)
            if record is None:
                raise SopError(f"{path} is empty. Name a log that holds conversations.")
        for conversation, group in _groups(links):
            yield _assembled(conversation, group, spool)


def _entries(record: Record, read: Reader) -> tuple[list[LogEntry], str]:
    if record.fault:
        return [], record.fault
    values = [record.value]
    # A page of an API's answer, or a file with one list in it.
    for key in _PAGE_KEYS if isinstance(record.value, dict) else ():
        if isinstance(record.value.get(key), list) and not any(map(is_turn, record.value[key])):
            values = record.value[key]
    entries: list[LogEntry] = []
    fault = ""
    for value in values:
        try:
            found = read(value)
            if found is None:
                fault = _UNKNOWN
            entries += found or ()
        except (*NOT_THIS_FORMAT, ArithmeticError, RecursionError) as error:
            fault = f"it lacks a field of its format, or has one of the wrong kind ({type(error).__name__})"
    return entries, fault


def _link(piece: Piece, offset: int) -> _Link:
    entry, bodies = piece
    history, offers, needs = bodies.history, [], []
    if bodies.response_id:
        offers.append(hash(("response", bodies.response_id)))
    if bodies.reply is not None:
        offers.append(_hash_of([*history, bodies.reply]))
        offers += [hash(("call", call.id)) for call in bodies.reply.calls if call.id]
    replies = [index for index, message in enumerate(history) if message.role == "assistant"]
    if bodies.previous_id:
        needs.append(hash(("response", bodies.previous_id)))
    elif replies:
        needs.append(_hash_of(history[: replies[-1] + 1]))
    if entry.failed:
        # Its retry continues the same history.
        offers += needs or [_hash_of(history)]
    if not needs:
        needs = [hash(("call", message.call_id)) for message in history if message.call_id][:1]
    conversation = entry.conversation or bodies.stored_conversation
    trace = hash(entry.trace) if entry.trace else 0
    needs = needs or [_hash_of(history)]
    return _Link(offset, entry.time, conversation, trace, _is_the_agents(entry), tuple(offers), tuple(needs))


def _is_the_agents(entry: LogEntry) -> bool:
    return entry.is_call or bool(entry.tool)


def _hash_of(messages: Iterable[Message]) -> int:
    keys = []
    for message in messages:
        if message.role == "assistant":
            keys.append((reply_key(message), [call.id for call in message.calls]))
        else:
            keys.append((message.text, []))
    return hash(repr(keys))


def _groups(links: list[_Link]) -> Iterator[tuple[str, list[_Link]]]:
    """Entries belong together by their conversation id, else by their trace or by what they continue."""
    links.sort(key=lambda link: link.time)
    of_trace: dict[int, str] = {}
    for link in links:
        if link.trace and link.conversation:
            of_trace.setdefault(link.trace, link.conversation)
    groups: dict[str | int, list[_Link]] = {}
    nameless = []
    for link in links:
        if conversation := link.conversation or of_trace.get(link.trace):
            groups.setdefault(conversation, []).append(link)
        else:
            nameless.append(link)
    for link, first in zip(nameless, _first_of_each(nameless), strict=True):
        groups.setdefault(first, []).append(link)
    for key, group in groups.items():
        if any(link.is_the_agents for link in group):
            yield (key if isinstance(key, str) else ""), group


def _first_of_each(links: Sequence[_Link]) -> list[int]:
    """For each entry, the index of the first entry of its conversation."""
    earlier = list(range(len(links)))

    def first(index: int) -> int:
        while earlier[index] != index:
            earlier[index] = earlier[earlier[index]]
            index = earlier[index]
        return index

    traces: dict[int, int] = {}
    on_offer: dict[int, list[int]] = {}
    for index, link in enumerate(links):
        if link.trace:
            earlier[index] = first(traces.setdefault(link.trace, index))
        for need in link.needs:
            # Conversations may begin alike, so an entry is continued once, and by its own trace first.
            if candidates := on_offer.get(need):
                own = [other for other in candidates[-50:] if first(other) == first(index)]
                chosen = own[0] if own else candidates[-1]
                candidates.remove(chosen)
                one, other = sorted((first(chosen), first(index)))
                earlier[other] = one
        for offer in link.offers:
            on_offer.setdefault(offer, []).append(index)
    return [first(index) for index in range(len(links))]


def _assembled(conversation: str, group: Sequence[_Link], spool: IO[bytes]) -> LoggedConversation:
    stored = []
    for link in group:
        spool.seek(link.offset)
        stored.append(pickle.load(spool))
    name, place, first = next(found for found in stored if _is_the_agents(found[2].entry))
    pieces = [piece for _, _, piece in stored]
    return assemble(conversation or first.entry.name or first.entry.trace or name, place, pieces)
