import pytest

from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.gateway import RunLimits
from pytest_sopbench.llm.model_names import provider_named
from pytest_sopbench.llm.models import recorded_model
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.provider import Sampling
from pytest_sopbench.llm.redactor import Redactor

SCHEMA = {"type": "object", "properties": {"order_id": {"type": ["string", "null"]}}}


class Caller:
    """Runs a tool loop on a recorded model, with no pytest run round it."""

    def __init__(self, folder):
        self.store = CassetteStore(folder / "cassettes")
        self.guard = Guard(folder, None, announce=lambda unforeseen: None)
        self.redactor = Redactor()
        self.system = "Refund small orders."
        self.opening = [Message("user", "order_id: A1")]
        self.result = '{"amount": 50}'
        self.gateway = None

    def run(self, name, *, live=True, case="A1", **sampling):
        """Return the last reply."""
        provider = provider_named(name, Sampling(**sampling)) if isinstance(name, str) else name
        prices = Prices([f"{provider.model_id}=1,1"])
        limits = RunLimits(self.guard if live else None, self.redactor, prices, max_steps=5)
        messages = [Message("system", self.system), *self.opening]
        with recorded_model(provider, "agent", limits, self.store, case, {}) as model:
            self.gateway = model.gateway
            while (reply := model.complete(messages, [ToolSpec("get_order", "Look up.", SCHEMA)])).calls:
                messages.append(reply)
                messages += [Message("tool", self.result, call_id=call.id) for call in reply.calls]
        return reply


@pytest.fixture
def caller(server, tmp_path, monkeypatch):
    for name, value in server.env().items():
        monkeypatch.setenv(name, value)
    return Caller(tmp_path)
