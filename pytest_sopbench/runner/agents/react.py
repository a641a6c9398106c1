"""The agent that calls tools in text: Thought, Action, Action Input, Observation, Final Answer."""

import ast
import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pytest_sopbench.answers import read_answer
from pytest_sopbench.core.errors import own_code
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.core.task import Task
from pytest_sopbench.runner.agents.turns import question, whole_reply

_FORMAT = """To use a tool, write these three lines and then stop:

Thought: why you need it
Action: the tool's name
Action Input: its arguments, as one JSON object

The result comes back as "Observation: ...". When you need no more tools, write:

Thought: how you decided
Final Answer: your answer"""
_REMINDER = 'Write either "Action:" and "Action Input:", or "Final Answer:".'

_LEAD = r"^[ \t>#*_-]*"
_COLON = r"[*_ ]*:[*_]*[ \t]*"
_ACTION = re.compile(rf"{_LEAD}Action{_COLON}(.*)", re.I | re.M)
_INPUT = re.compile(rf"Action[ _]Input{_COLON}", re.I)
_FINAL = re.compile(rf"(?:{_LEAD}|(?<=[.!?] ))Final Answer{_COLON}", re.I | re.M)
_NEXT_LABEL = re.compile(rf"{_LEAD}(?:Observation|Thought|Action|Final Answer){_COLON}", re.I | re.M)
_THOUGHT = re.compile(rf"\s*{_LEAD}Thought{_COLON}", re.I | re.M)
_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.S)


@own_code()
def react(task: Task) -> str:
    messages = [
        Message("system", _system(task.sop, task.tools.specs)),
        *map(_as_text, task.examples),
        question(task),
    ]
    while True:
        text = _THINKING.sub("", whole_reply(task, messages).text).strip()
        if action := _action(text, task.tools.tools):
            name, arguments, end = action
            said, heard = text[:end], f"Observation: {task.tools.run(name, arguments).text}"
        elif (answer := _final_answer(text, task)) is None:
            said, heard = text, _REMINDER
        elif (reply := task.reply(answer)) is None:
            return answer
        else:
            said, heard = text, reply
        messages += [Message("assistant", said), Message("user", heard)]


def _system(sop: str, specs: Sequence[ToolSpec]) -> str:
    if not specs:
        return sop
    tools = "\n\n".join(
        f"{spec.name}: {spec.description}\nParameters: {compact_json(spec.schema)}" for spec in specs
    )
    return f"{sop}\n\nYou have these tools:\n\n{tools}\n\n{_FORMAT}"


def _as_text(example: Message) -> Message:
    if example.role == "tool":
        return Message("user", f"Observation: {example.text}")
    if example.calls:
        call = example.calls[0]
        return Message(
            "assistant",
            f"Action: {call.name}\nAction Input: {json.dumps(call.arguments, ensure_ascii=False)}",
        )
    return Message("assistant", f"Final Answer: {example.text}") if example.role == "assistant" else example


def written_call(text: str) -> tuple[str, Mapping[str, Any] | str] | None:
    """The call that a recorded reply asks for, read without knowing the tools."""
    action = _action(_THINKING.sub("", text).strip(), None)
    return action[:2] if action else None


def _action(text: str, tools: Collection[str] | None) -> tuple[str, Mapping[str, Any] | str, int] | None:
    """The first action: its tool, its arguments, and where it ends in the text."""
    action, final = _ACTION.search(text), _FINAL.search(text)
    if action is None or (final and final.start() < action.start()):
        return None
    following = _NEXT_LABEL.search(text, action.end())
    end = following.start() if following else len(text)
    given = _INPUT.search(text, action.start(1), end)
    name = text[action.start(1) : given.start() if given else action.end()].strip(" \t\n`'\"*_[]().,-")
    name = next((tool for tool in tools or () if tool.strip("_-") == name), name)
    if name.lower() in ("none", "n/a", "") or (given is None and tools is not None and name not in tools):
        return None
    if given is None:
        return name, {}, action.end()
    arguments, length = _arguments(text[given.end() : end])
    return name, arguments, given.end() + length


def _arguments(text: str) -> tuple[Mapping[str, Any] | str, int]:
    start = text.find("{")
    if start < 0:
        line = text.strip().partition("\n")[0]
        return {} if line.lower() in ("", "none", "null") else line, text.find(line) + len(line)
    try:
        value, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        end = text.rfind("}") + 1 or len(text.rstrip())
        value = _repaired(text[start:end])
    closing_fence = re.match(r"\s*```", text[end:]) if "```" in text[:start] else None
    return value if isinstance(value, dict) else text[start:end], end + (
        closing_fence.end() if closing_fence else 0
    )


def _repaired(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        import json_repair

    try:
        return json_repair.loads(text) or None
    except (ValueError, RecursionError):
        return None


def _final_answer(text: str, task: Task) -> str | None:
    """``None`` for a reply that only thinks aloud."""
    if final := _FINAL.search(text):
        return text[final.end() :].strip()
    return None if _THOUGHT.match(text) and not ("<" in text and read_answer(text, task.outputs)) else text
