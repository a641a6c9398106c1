"""What an agent is given."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import field
from typing import Any

from pytest_sopbench.core.frozen import frozen
from pytest_sopbench.core.messages import Message, Model
from pytest_sopbench.core.tools.registry import ToolRegistry


def _nobody_answers(text: str) -> None:
    return None


@frozen
class Task:
    """One case, less its answers."""

    sop: str
    inputs: dict[str, Any]
    outputs: tuple[str, ...]
    tools: ToolRegistry
    model: Model
    prompt: str = ""
    """The inputs and the request for an answer, as the built-in agents word their first message."""
    message: str | None = None
    """The user's opening message, in a suite that has a user."""
    examples: tuple[Message, ...] = ()
    """The suite's worked examples, as earlier turns of the conversation."""
    reply: Callable[[str], str | None] = field(default=_nobody_answers, repr=False)
    """Say something to the user. Returns their answer, or ``None`` once they have no more to say."""
    service: str | None = None
    """The base URL of the server that ``--sop-service`` started."""

    def clause(self, *clauses: str | int) -> None:
        """Mark the steps of the procedure that the agent now follows, such as ``"3.2"``."""
        self.tools.clauses.extend(map(str, clauses))


Answer = str | Mapping[str, Any]
Agent = Callable[[Task], Answer | Awaitable[Answer]]
