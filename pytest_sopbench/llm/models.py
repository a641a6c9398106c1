"""Models whose calls are recorded: ``task.model``, the ``sop_model`` fixture, and any other role's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pytest_sopbench.core.errors import (
    Finished,
    InfrastructureError,
    SopError,
    Throttled,
    error_text,
    own_code,
)
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.core.messages import Message, Model, ToolSpec
from pytest_sopbench.core.tools.registry import unrecorded
from pytest_sopbench.llm.cassettes.cassette import Cassette, find_cassette
from pytest_sopbench.llm.cassettes.changes import Origins
from pytest_sopbench.llm.cassettes.context import ReplayContext
from pytest_sopbench.llm.cassettes.player import Player
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.dialect import Json
from pytest_sopbench.llm.exchange import Exchange, Prompt
from pytest_sopbench.llm.faults import on_passing_fault
from pytest_sopbench.llm.gateway import Gateway, RunLimits
from pytest_sopbench.llm.provider import Provider
from pytest_sopbench.llm.request_writer import RequestWriter
from pytest_sopbench.llm.response import Response

Messages = str | Sequence[Message | Mapping[str, Any]]


class RecordedModel:
    """A provider's model in one role. It needs no patches and, in replay, no SDK."""

    def __init__(
        self,
        provider: Provider,
        gateway: Gateway,
        role: str,
        route: str = "task.model",
        with_keys: bool = False,
    ) -> None:
        self.gateway = gateway
        self._provider = provider
        self._role = role
        self._route = route
        self._writer = RequestWriter(provider, gateway.player.digests if with_keys else None)

    def complete(self, messages: Messages, tools: Sequence[ToolSpec] = ()) -> Message:
        with self.gateway:
            return self.reply_to(as_messages(messages), tools)

    def reply_to(self, history: Sequence[Message], tools: Sequence[ToolSpec]) -> Message:
        """As ``complete``, for a caller that is inside ``with gateway`` already."""
        request = self._writer.write(history, tools)
        exchange = Exchange(self.gateway, request, self._role, self._route, (history, tools))
        if exchange.response is None:
            self._send(exchange, request.body, (history, tools))
        if exchange.reply is None:
            raise InfrastructureError("the recorded response is not a model's reply. Record it again.")
        return exchange.reply.message

    def _send(self, exchange: Exchange, body: Json, prompt: Prompt) -> None:
        not_the_agents = unrecorded.set(True)
        listening = on_passing_fault.set(exchange.note_retry)
        try:
            with self.gateway.time_limit.paused():
                self._provider.prepare()
            exchange.restart_clock()
            while True:
                try:
                    reply = self._provider.ask(body, *prompt)
                    break
                except Throttled as refusal:
                    exchange.note_throttling(refusal)
                    exchange.wait_for_turn()
        finally:
            on_passing_fault.reset(listening)
            unrecorded.reset(not_the_agents)
            # The SDK has done all the retrying that there will be.
            exchange.abandon()
        if fault := exchange.finish(Response(compact_json(reply))):
            raise fault


@contextmanager
def recorded_model(
    provider: Provider,
    role: str,
    limits: RunLimits,
    store: CassetteStore,
    name: str,
    texts: Mapping[str, str],
) -> Iterator[RecordedModel]:
    """Yield a model whose calls have a recording of their own, which is written at the end of the block.

    ``texts`` are long texts by file name, which recordings share and which a stale request is traced to.
    """
    context = ReplayContext(store, limits.redactor, Origins(texts), allow_live=limits.guard is not None)
    player = Player(find_cassette(store, name, 0), context)
    yield RecordedModel(provider, Gateway(player, limits), role)
    player.save(next(store.names(name, 0)), Cassette(name))


class SelectedModel:
    """A model named with ``--sop-model``. Called during a case, it is recorded with that case."""

    def __init__(self, name: str, provider: Provider, cases: CurrentCase[Gateway]) -> None:
        self.name = name
        self.provider = provider
        self._cases = cases

    def complete(self, messages: Messages, tools: Sequence[ToolSpec] = ()) -> Message:
        with own_code():
            gateway = self._cases.current()
        if gateway is None:
            raise SopError(
                "sop_model was called outside a case, where it cannot be recorded. Use task.model."
            )
        with gateway:
            return RecordedModel(self.provider, gateway, "agent", "sop_model").reply_to(
                as_messages(messages), tools
            )


class NoModel:
    """Stands where a case must manage without a model."""

    def complete(self, messages: object, tools: Sequence[ToolSpec] = ()) -> Message:
        raise InfrastructureError("this case needs a model, and none is selected. Add --sop-model=NAME.")


class CaseModel:
    """The model of one role in one case: a selected one, the ``sop_model`` fixture's own object, or none."""

    def __init__(
        self,
        model: Model | None,
        gateway: Gateway,
        role: str,
        is_over: Callable[[Sequence[Message]], bool] | None = None,
        with_keys: bool = False,
    ) -> None:
        self.name: str | None = getattr(model, "name", None)
        """What followed ``--sop-model``, for an agent that passes it on to a client of its own."""
        self.messages: tuple[Message, ...] = ()
        self.unrecorded_replies: list[Message] = []
        self._gateway = gateway
        self._role = role
        self._is_over = is_over
        self._model: Model = model or NoModel()
        if isinstance(model, SelectedModel):
            self._model = RecordedModel(model.provider, gateway, role, with_keys=with_keys)

    @property
    def replies(self) -> list[Message]:
        """All that the role's models said, by any way that is recorded, or else through the fixture."""
        return self._gateway.recorded_replies(self._role) or self.unrecorded_replies

    def complete(self, messages: Messages, tools: Sequence[ToolSpec] = ()) -> Message:
        with self._gateway:
            history = as_messages(messages)
            if self._is_over and self._is_over(history):
                raise Finished
            if isinstance(self._model, RecordedModel):
                reply = self._model.reply_to(history, tools)
            else:
                reply = self._ask_the_fixture(history, tools)
        self.messages = (*history, reply)
        return reply

    def _ask_the_fixture(self, history: list[Message], tools: Sequence[ToolSpec]) -> Message:
        gateway = self._gateway
        if self._role == "agent":
            gateway.count_step("task.model")
        calls_before = len(gateway.calls)
        try:
            reply = self._model.complete(history, tools=tools)
        except Exception as error:
            raise InfrastructureError(f"the sop_model fixture raised {error_text(error)}") from None
        self.unrecorded_replies.append(reply)
        # A fixture that calls a recorded model has had its reply noted there.
        if self._role == "agent" and len(gateway.calls) == calls_before:
            gateway.note_offer(tools, reply)
            gateway.transcript.add_model_call(history, reply)
        return reply


def as_messages(messages: Messages) -> list[Message]:
    if isinstance(messages, str):
        return [Message("user", messages)]
    return [message if isinstance(message, Message) else _from_dict(message) for message in messages]


def _from_dict(message: Mapping[str, Any]) -> Message:
    text = message.get("content", message.get("text"))
    if message.get("role") not in ("system", "user", "assistant", "tool") or not isinstance(text, str):
        raise SopError('task.model takes Message objects, or dicts with a "role" and text as "content".')
    return Message(message["role"], text, call_id=message.get("tool_call_id", ""))
