"""A case's conversation as steps to read, whichever provider and agent held it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import InfrastructureError, error_text
from pytest_sopbench.core.json_data import canonical_json, compact_json, digest, parse_json
from pytest_sopbench.core.messages import Message
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.llm.cassettes.cassette import Cassette, damaged, find_cassette
from pytest_sopbench.llm.cassettes.compact import expand, history_key
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.dialects.base import Tokens, read_reply
from pytest_sopbench.llm.dialects.streams import assembled, events_of

Step = dict[str, Any]


def reply_in(content: str | bytes, content_type: str) -> tuple[Message, Tokens] | None:
    """The model's reply in a response, streamed or not."""
    try:
        streamed = "event-stream" in content_type or "eventstream" in content_type
        return read_reply(assembled(events_of(content)) if streamed else parse_json(content))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def replies_digest(replies: Sequence[Message]) -> str:
    """Leaves out ids, which are random, and order, which threads do not keep."""
    said = [
        [reply.text, [[call.name, call.arguments] for call in reply.calls], reply.stop] for reply in replies
    ]
    return digest("\n".join(sorted(map(canonical_json, said))), 12) if said else ""


def conversation(exchanges: Iterable[tuple[Any, Message]]) -> list[Step]:
    """From each request body and its reply: what was new in the request, then the reply."""
    steps: list[Step] = []
    for body, reply in exchanges:
        messages = body[key] if (key := history_key(body)) else []
        said = [index for index, message in enumerate(messages) if _is_the_models(message)]
        for message in messages[said[-1] + 1 if said else 0 :]:
            steps += _heard(message)
        calls = [{"tool": call.name, "arguments": call.arguments} for call in reply.calls]
        steps.append({"role": "assistant", "text": reply.text, "calls": calls})
    return steps


def _is_the_models(message: Any) -> bool:
    return isinstance(message, dict) and (
        message.get("role") == "assistant" or message.get("type") == "function_call"
    )


def _heard(message: Any) -> Iterator[Step]:
    if not isinstance(message, dict) or message.get("role") in ("system", "developer"):
        return
    content = message.get("content", message.get("output", ""))
    if message.get("role") == "tool" or "output" in message:
        yield {"role": "tool", "text": _text(content), "error": _text(content).startswith('{"error": ')}
        return
    for block in content if isinstance(content, list) else [content]:
        result = block.get("toolResult", block) if isinstance(block, dict) else {}
        if "toolUseId" in result or "tool_use_id" in result:
            failed = bool(result.get("is_error")) or result.get("status") == "error"
            yield {"role": "tool", "text": _text(result.get("content", "")), "error": failed}
        elif text := _text(block):
            yield {"role": "user", "text": text}


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if not isinstance(content, dict):
        return str(content or "")
    if "json" in content:
        return compact_json(content["json"])
    return "(image)" if {"image", "image_url", "source"} & content.keys() else str(content.get("text", ""))


def without_a_model(prompt: str, episode: Episode) -> list[Step]:
    steps: list[Step] = [{"role": "user", "text": prompt}]
    for call in episode.log:
        steps.append(
            {"role": "assistant", "text": "", "calls": [{"tool": call.tool, "arguments": call.arguments}]}
        )
        steps.append({"role": "tool", "text": call.text, "error": call.error})
    steps += [{"role": turn.role, "text": turn.text, "calls": []} for turn in episode.dialogue[1:]]
    answer = episode.answer if isinstance(episode.answer, str) else compact_json(episode.answer)
    return [*steps, {"role": "assistant", "text": answer, "calls": []}]


def recorded_exchanges(cassette: Cassette, shelf: CassetteStore) -> list[tuple[Any, Message]]:
    """Each request that the agent made of a model, with the reply."""
    try:
        bodies = expand(cassette.interactions, shelf.shared)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise damaged(cassette.path, error_text(error)) from None
    return [
        (body, read[0])
        for body, each in zip(bodies, cassette.interactions, strict=True)
        if each.party == "agent" and (read := reply_in(each.content, each.content_type))
    ]


def recorded_transcript(folder: Path, result: CaseResult) -> list[Step] | None:
    """The transcript behind a result, if its recording still holds the same replies."""
    shelf = CassetteStore(folder)
    try:
        cassette = find_cassette(shelf, result.case, result.trial)
        exchanges = recorded_exchanges(cassette, shelf) if cassette else []
    except InfrastructureError:
        return None
    same = exchanges and replies_digest([reply for _, reply in exchanges]) == result.replies_digest
    return conversation(exchanges) if same else None
