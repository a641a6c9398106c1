"""The user, the tools and the limits of a live case. The wording is in recordings, so it must not change."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from pytest_sopbench.core.errors import Finished
from pytest_sopbench.core.messages import Message, Model, ToolSpec
from pytest_sopbench.core.suite import Case, User
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.sopbench.domain import Domain
from pytest_sopbench.loaders.sopbench.steps import EXIT, outcome, shown

MAX_MESSAGES = 20
MAX_CALLS = 10

_EXIT_SPEC = ToolSpec(
    EXIT,
    "End the conversation. Call it once the request has been carried out, or when it cannot be.",
    {"type": "object", "properties": {}},
)


def static_user(case: Case, model: Model) -> User:
    """Answers everything with all that the user knows."""
    facts = json.dumps(case.private["task"].known, indent=4, ensure_ascii=False)
    words = (
        f"These are all the details that I can give you:\n{facts}\n\n"
        f"When my request is done, or if you cannot do it, call {EXIT}."
    )
    return lambda dialogue: words if len(dialogue) < MAX_MESSAGES else None


def is_over(history: Sequence[Message]) -> bool:
    turns = [message for message in history if message.role != "system"]
    return len(turns) >= MAX_MESSAGES or sum(map(_is_result, turns)) >= MAX_CALLS


def _is_result(message: Message) -> bool:
    return message.role == "tool" or (message.role == "user" and message.text.startswith("Observation:"))


def tools_for(domain: Domain, case: Case, only: Collection[str] | None) -> ToolRegistry:
    system = domain.lenient(case.private["task"])

    def run(name: str, context: Context, arguments: Mapping[str, Any]) -> str:
        return shown(outcome(system, name, arguments))

    tools = [
        Tool(spec, partial(run, spec.name)) for spec in domain.specs if only is None or spec.name in only
    ]
    return ToolRegistry([*tools, Tool(_EXIT_SPEC, _leave)], Context(state=system.evaluation_get_database()))


def _leave(context: Context, arguments: Mapping[str, Any]) -> None:
    raise Finished
