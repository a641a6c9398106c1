"""``task.model``, and the value of the ``sop_model`` fixture."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytest_sopbench.core.errors import Finished, InfrastructureError, SopError, error_text, own_code
from pytest_sopbench.core.messages import Message, Model, ToolSpec
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.provider import Memo, Provider
from pytest_sopbench.runner.play import NoModel

Conversation = str | Sequence[Message | Mapping[str, Any]]


class SelectedModel:
    """A model named with ``--sop-model``. Called during a case, it is recorded with that case."""

    def __init__(self, name: str, provider: Provider, cases: CurrentCase[Gateway]) -> None:
        self.name, self.provider, self._cases = name, provider, cases

    def complete(self, messages: Conversation, tools: Sequence[ToolSpec] = ()) -> Message:
        with own_code():
            link = self._cases.current()
        if link is None:
            raise SopError(
                "sop_model was called outside a case, where it cannot be recorded. Use task.model."
            )
        with link:
            link.count_step("sop_model")
            return link.complete(
                self.provider, self.provider.encode(as_messages(messages), tools, Memo()), "agent"
            )


class CaseModel:
    """One party's model for one case."""

    def __init__(
        self,
        model: Model | None,
        link: Gateway,
        party: str,
        is_over: Callable[[Sequence[Message]], bool] | None = None,
    ) -> None:
        self._model, self._link, self._party, self._is_over = model, link, party, is_over
        self._memo = Memo()
        self.messages: tuple[Message, ...] = ()
        self.unrecorded_replies: list[Message] = []

    @property
    def name(self) -> str | None:
        """What followed ``--sop-model``, for an agent that passes it on to a client of its own."""
        return getattr(self._model, "name", None)

    def complete(self, messages: Conversation, tools: Sequence[ToolSpec] = ()) -> Message:
        with self._link:
            history = as_messages(messages)
            if self._is_over and self._is_over(history):
                raise Finished
            if self._party == "agent":
                self._link.count_step("task.model")
            reply = self._ask(history, tools)
        self.messages = (*history, reply)
        return reply

    def _ask(self, history: list[Message], tools: Sequence[ToolSpec]) -> Message:
        if isinstance(self._model, SelectedModel):
            provider = self._model.provider
            return self._link.complete(provider, provider.encode(history, tools, self._memo), self._party)
        if self._model is None:
            return NoModel().complete(history)
        try:
            reply = self._model.complete(history, tools=tools)
        except Exception as error:
            raise InfrastructureError(f"the sop_model fixture raised {error_text(error)}") from None
        self.unrecorded_replies.append(reply)
        if self._party == "agent":
            self._link.note_calls(reply)
        return reply


class CaseModels:
    """What ``play`` needs of a link."""

    def __init__(self, link: Gateway, model: CaseModel, user_model: Model) -> None:
        self.model: Model = model
        self.user_model: Model = user_model
        self.settle = link.settle


def as_messages(messages: Conversation) -> list[Message]:
    if isinstance(messages, str):
        return [Message("user", messages)]
    return [each if isinstance(each, Message) else _from_dict(each) for each in messages]


def _from_dict(message: Mapping[str, Any]) -> Message:
    text = message.get("content", message.get("text"))
    if message.get("role") not in ("system", "user", "assistant", "tool") or not isinstance(text, str):
        raise SopError('task.model takes Message objects, or dicts with a "role" and text as "content".')
    return Message(message["role"], text, call_id=message.get("tool_call_id", ""))
