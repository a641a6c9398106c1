"""Reads one logged message through its dialect, and refuses one of which a part would go unread.

Only logs have the messages of LangChain and of OpenTelemetry. They are rewritten as Chat Completions'.
"""

from typing import Any

from pytest_sopbench.core.json_data import compact_json, shorten
from pytest_sopbench.core.messages import Message
from pytest_sopbench.llm.dialect import Json
from pytest_sopbench.llm.dialects import dialect_of

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_RESPONSES_ITEMS = ("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoningContent", "cachePoint", "mcp_list_tools")
_HOSTED_BLOCKS = ("server_tool_use", "mcp_tool_use", "server_tool_call")
_KNOWN_CALL_KEYS = ("tool_calls", "function_call", "invalid_tool_calls", "tool_call_id", "tool_call_chunks")


class UnknownFormError(ValueError):
    """A log holds something that may matter, in a form that no reader knows."""


def is_turn(value: Any) -> bool:
    """Whether a value is one message, and not a record that holds several."""
    if not isinstance(value, dict):
        return False
    return "role" in value or "lc" in value or value.get("type") in (*_RESPONSES_ITEMS, *_ROLES, "reasoning")


def read_turn(turn: Json, hosted: list[str]) -> list[Message]:
    """Return a turn's messages, and add to ``hosted`` the tools that the provider itself called in it."""
    turn = _without_langchain(turn)
    kind = turn.get("type")
    if kind in _RESPONSES_ITEMS:
        is_result = kind.endswith("_output")
        return _by_dialect("input", turn | {"output": _result_text(turn["output"])} if is_result else turn)
    if kind in _THOUGHTS:
        return []
    if "role" not in turn and str(kind).endswith("_call"):
        hosted.append(turn.get("name") or str(kind).removesuffix("_call"))
        return []
    role = _ROLES.get(str(turn.get("role")).lower())
    if role is None:
        raise UnknownFormError(f"a message has the unknown role or type {_shown(turn.get('role') or kind)}")
    if role == "system":
        return []
    if "parts" in turn:
        if any("type" in part for part in turn["parts"]):
            return _from_parts(role, turn["parts"], hosted)
        return _by_dialect("contents", turn | {"role": "model" if role == "assistant" else "user"})
    if not {"content", "tool_calls", "function_call"} & turn.keys():
        raise UnknownFormError("a message has no content")
    if role == "assistant":
        return _assistant(turn, hosted)
    if role == "tool":
        return _result(turn)
    content = turn.get("content")
    return _by_dialect("messages", {"role": role, "content": _result_blocks(content)})


def _by_dialect(history_key: str, turn: Json) -> list[Message]:
    dialect = dialect_of("", {history_key: [turn]})
    if dialect is None:
        raise UnknownFormError("a message is in no known format")
    return list(dialect.read_turn(turn))


def _assistant(turn: Json, hosted: list[str]) -> list[Message]:
    for key, value in turn.items():
        if value and key not in _KNOWN_CALL_KEYS and key.lower().endswith(("call", "calls", "invocations")):
            raise UnknownFormError(f"a reply has calls under the unknown key {_shown(key)}")
    content = turn.get("content") or turn.get("refusal") or ""
    if isinstance(content, dict):
        raise UnknownFormError("a reply's content is an object")
    calls = {key: turn[key] for key in ("tool_calls", "function_call") if turn.get(key)}
    if isinstance(content, list):
        content = _reply_blocks(content, hosted, has_calls=bool(calls))
    return _by_dialect("messages", {"role": "assistant", "content": content or "", **calls})


def _reply_blocks(content: list[Any], hosted: list[str], has_calls: bool) -> list[Json]:
    """LangChain keeps a provider's blocks for calls beside its own list of the same calls."""
    blocks = []
    for block in content:
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        kind = block.get("type") or next(iter(block), "")
        if kind in (*_TEXT_BLOCKS, "refusal"):
            blocks.append({"type": "text", "text": block.get("text") or block.get("refusal") or ""})
        elif kind in ("tool_use", "toolUse", "function_call", "tool_call") and has_calls:
            continue
        elif kind == "tool_use":
            blocks.append(block)
        elif kind == "toolUse":
            use = block["toolUse"]
            blocks.append(use | {"type": "tool_use", "id": use.get("toolUseId")})
        elif kind in _HOSTED_BLOCKS:
            hosted.append(block["name"])
        elif kind not in _THOUGHTS and not kind.endswith("_tool_result"):
            raise UnknownFormError(f"a reply has a block of the unknown type {_shown(kind)}")
    return blocks


def _result(turn: Json) -> list[Message]:
    content = turn.get("content")
    # Langfuse lists the tools that LangChain offers as messages.
    if (
        isinstance(content, dict)
        and not turn.get("tool_call_id")
        and {"function", "input_schema"} & {*content}
    ):
        return []
    call_id, name = str(turn.get("tool_call_id") or ""), turn.get("name") or turn.get("tool_name") or ""
    failed = turn.get("status") == "error" or bool(turn.get("is_error"))
    return [Message("tool", _result_text(content), call_id=call_id, name=name, is_error=failed)]


def _result_blocks(content: Any) -> Any:
    """A user's turn, in which Anthropic's results are text, as the API wants them."""
    if isinstance(content, dict):
        return compact_json(content)
    if not isinstance(content, list):
        return content
    blocks = []
    for block in content:
        if isinstance(block, str):
            block = {"type": "text", "text": block}
        elif block.get("type") == "tool_result":
            block = block | {"content": _result_text(block.get("content"))}
        blocks.append(block)
    return blocks


def _result_text(content: Any) -> str:
    """A logger may keep a result as the value that it was before it was sent."""
    if content is None or isinstance(content, str):
        return content or ""
    if content and isinstance(content, list):
        texts = [block.get("text") for block in content if isinstance(block, dict) and "type" in block]
        if len(texts) == len(content) and any(texts):
            return "\n".join(filter(None, texts))
    return compact_json(content)


def _from_parts(role: str, parts: list[Json], hosted: list[str]) -> list[Message]:
    """OpenTelemetry's message. A result may stand in a turn of any role."""
    messages, texts, calls = [], [], []
    for part in parts:
        kind = part["type"]
        if kind == "text":
            texts.append(part["content"])
        elif kind == "tool_call":
            calls.append({"id": str(part.get("id") or ""), "function": part})
        elif kind == "tool_call_response":
            result = part["response"] if "response" in part else part["result"]
            messages += _result({"content": result, "tool_call_id": part.get("id"), "name": part.get("name")})
        elif kind in _HOSTED_BLOCKS:
            hosted.append(part["name"])
        elif role == "assistant" and kind not in (*_THOUGHTS, "server_tool_call_response"):
            raise UnknownFormError(f"a reply has a part of the unknown type {_shown(kind)}")
    if texts or role == "assistant":
        messages += _by_dialect("messages", {"role": role, "content": "\n".join(texts), "tool_calls": calls})
    return messages


def _without_langchain(turn: Json) -> Json:
    """A LangChain message, however it was serialised, as Chat Completions has it. Any other is unchanged."""
    if "lc" in turn:
        turn = {"type": turn["id"][-1], **turn["kwargs"]}
    elif isinstance(turn.get("data"), dict) and "type" in turn:
        turn = {**turn["data"], "type": turn["type"]}
    kind = str(turn.get("type")).removesuffix("Chunk").removesuffix("Message").lower()
    if "role" not in turn and kind in _ROLES:
        turn = turn | {"role": kind}
    calls = turn.get("tool_calls")
    if calls and "args" in calls[0]:
        calls = [{"id": call.get("id"), "function": call | {"arguments": call["args"]}} for call in calls]
        return turn | {"tool_calls": calls}
    if not calls and (own := turn.get("additional_kwargs")):
        return turn | {key: own[key] for key in ("tool_calls", "function_call") if key in own}
    return turn


def _shown(name: object) -> str:
    return shorten(repr(name), 40)
