"""What the built-in agents have in common."""

from collections.abc import Sequence

from pytest_sopbench.core.errors import Incomplete
from pytest_sopbench.core.messages import Message, ToolSpec, why_broken
from pytest_sopbench.core.prompt import images_in
from pytest_sopbench.core.task import Task


def question(task: Task) -> Message:
    return Message("user", task.prompt, images=images_in(task.inputs))


def whole_reply(task: Task, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Message:
    """The model's next message. A broken one can hold a tool call that looks valid, so it ends the case."""
    reply = task.model.complete(messages, tools=tools)
    if fault := why_broken(reply):
        raise Incomplete(fault)
    return reply
