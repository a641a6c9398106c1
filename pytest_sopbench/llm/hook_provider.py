"""Lets any object with ``complete`` be a provider. Its wire format is that of Chat Completions."""

from collections.abc import Sequence
from typing import Any

from pytest_sopbench.core.errors import InfrastructureError, error_text
from pytest_sopbench.core.messages import Message, Model, ToolSpec
from pytest_sopbench.llm.dialects.chat import OpenAIProvider
from pytest_sopbench.llm.provider import Json, Memo, Sampling

_FINISH_REASONS = {"cut_off": "length", "refusal": "content_filter", "malformed": "malformed"}


class _Body(dict[str, Any]):
    """A request body that remembers what it was made from."""

    source: tuple[Sequence[Message], Sequence[ToolSpec]]


class PluginProvider(OpenAIProvider):
    def __init__(self, name: str, model: Model) -> None:
        super().__init__(name, Sampling())
        self._model = model

    def encode(self, messages: Sequence[Message], tools: Sequence[ToolSpec], memo: Memo) -> Json:
        body = _Body(super().encode(messages, tools, memo))
        body.source = (messages, tools)
        return body

    def connect(self) -> Any:
        return self._model

    def send(self, body: Json) -> Json:
        assert isinstance(body, _Body)
        try:
            reply = self._model.complete(body.source[0], tools=body.source[1])
            choice = {
                "message": self.turns([reply])[0],
                "finish_reason": _FINISH_REASONS.get(reply.stop, "stop"),
            }
        except Exception as error:
            raise InfrastructureError(f"the model {self.model_id} raised {error_text(error)}") from None
        return {"choices": [choice]}
