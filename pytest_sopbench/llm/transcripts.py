"""Transcripts as recordings hold them and as reports show them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import InfrastructureError, error_text
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.core.messages import Message
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.transcript import Transcript
from pytest_sopbench.llm.cassettes.cassette import Cassette, damaged, find_cassette
from pytest_sopbench.llm.cassettes.compact import expand, expand_alone
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.dialects import read_request

Step = dict[str, Any]


def replies_digest(replies: Sequence[Message]) -> str:
    """Digest what a model said, less ids, which are random, and order, which threads do not keep."""
    said = []
    for reply in replies:
        calls = [[call.name, call.arguments] for call in reply.calls]
        said.append(canonical_json([reply.text, calls, reply.stop]))
    return digest("\n".join(sorted(said)), 12) if said else ""


def steps_of(transcript: Iterable[Message]) -> list[Step]:
    """Return a transcript as plain data, which can be redacted and sent between processes."""
    steps = []
    for message in transcript:
        step: Step = {"role": message.role, "text": "(image)\n" * len(message.images) + message.text}
        if message.role == "assistant":
            step["calls"] = [{"tool": call.name, "arguments": call.arguments} for call in message.calls]
        elif message.role == "tool":
            step["error"] = message.is_error or message.text.startswith('{"error": ')
        steps.append(step)
    return steps


def transcript_of(cassette: Cassette, store: CassetteStore | None) -> Transcript:
    """Return what the agent's calls in a recording show. With no store, shared texts are left out."""
    transcript = Transcript()
    for history, reply in recorded_calls(cassette, store, "agent"):
        transcript.add_model_call(history, reply)
    return transcript


def recorded_calls(
    cassette: Cassette, store: CassetteStore | None, role: str
) -> Iterator[tuple[Sequence[Message], Message]]:
    """Yield what was sent and what came back, for each model call of one role."""
    try:
        bodies = expand(cassette.interactions, store.shared) if store else expand_alone(cassette.interactions)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise damaged(cassette.path, error_text(error)) from None
    for body, interaction in zip(bodies, cassette.interactions, strict=True):
        if interaction.role == role and (reply := interaction.response.reply()):
            conversation = read_request(interaction.path, body)
            yield conversation.messages if conversation else (), reply.message


def recorded_transcript(folder: Path, result: CaseResult) -> list[Step] | None:
    """Return the transcript behind a result, if its recording still holds the same replies."""
    store = CassetteStore(folder)
    try:
        cassette = find_cassette(store, result.case, result.trial)
        if cassette is None:
            return None
        transcript = transcript_of(cassette, store)
    except InfrastructureError:
        return None
    if result.replies_digest not in (cassette.replies_digest, replies_digest(transcript.replies)):
        return None
    return steps_of(transcript.messages)
