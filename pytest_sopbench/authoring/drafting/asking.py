"""Asks the model with a recording for each request, so that each reply is paid for once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pytest_sopbench.authoring.drafting import prompts
from pytest_sopbench.authoring.drafting.shapes import Rejected
from pytest_sopbench.core.errors import CaseEnded, SopError
from pytest_sopbench.core.messages import Message, Usage, stop_reason
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.gateway import RunLimits
from pytest_sopbench.llm.models import recorded_model
from pytest_sopbench.llm.provider import Provider

Result = TypeVar("Result")


@dataclass
class Asker:
    """``paid`` is what this run's live calls took. ``tell`` is given a line as each stage ends."""

    provider: Provider
    limits: RunLimits
    folder: Path
    sop: str
    attempts: int
    tell: Callable[[str], None]
    paid: Usage = field(default_factory=Usage)
    replayed: int = 0

    def ask(self, stage: str, prompt: str, read: Callable[[str], Result]) -> Result:
        """The first reply that ``read`` accepts. Each one that it rejects goes back with the faults."""
        opening = [Message("system", prompts.system(self.sop)), Message("user", prompt)]
        messages, faults, hint = opening, "", ""
        for attempt in range(1, self.attempts + 1):
            reply = self._complete(f"{stage}-{attempt}", messages)
            try:
                if reply.stop != "end":
                    raise Rejected([stop_reason(reply)])
                result = read(reply.text)
            except Rejected as rejected:
                faults = str(rejected)
                hint = " A longer reply needs --max-tokens." if reply.stop == "cut_off" else ""
                said = Message("assistant", reply.text.strip() or "(empty)")
                messages = [*opening, said, Message("user", prompts.repair(faults))]
            else:
                self.tell(f"{stage}: ok" + (f" at attempt {attempt}" if attempt > 1 else ""))
                return result
        raise SopError(
            f"the stage {stage} still fails at attempt {self.attempts}:\n{faults}\n"
            f"The replies are kept. Go on with --attempts {self.attempts + 2}, or try another model.{hint}"
        )

    def _complete(self, name: str, messages: list[Message]) -> Message:
        store, texts = CassetteStore(self.folder), {"sop.md": self.sop}
        try:
            with recorded_model(self.provider, "agent", self.limits, store, name, texts) as model:
                reply = model.complete(messages)
        except CaseEnded as ending:
            raise SopError(self.limits.redactor.scrub(str(ending))) from None
        if model.gateway.player.live_calls:
            self.paid += model.gateway.usage("agent")
        else:
            self.replayed += 1
        return reply
