"""One request and its response, by whichever way the agent reaches a model."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial

from pytest_sopbench.core.errors import CaseEnded, InfrastructureError, Overflow, RunStopped, Throttled
from pytest_sopbench.core.json_data import compact_json, shorten
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.llm.cassettes.cassette import Interaction, damaged
from pytest_sopbench.llm.cassettes.quotes import quoted_in, requoted
from pytest_sopbench.llm.dialect import Reply, Tokens
from pytest_sopbench.llm.dialects import read_request
from pytest_sopbench.llm.faults import error_message, refusal, unreachable
from pytest_sopbench.llm.gateway import Gateway, ModelCall
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.request import Request
from pytest_sopbench.llm.response import Response
from pytest_sopbench.llm.signed import SignedTexts, with_signatures

# Refusals by which another service answers the question, such as "no such order".
_ANSWERS = (404, 409, 410, 422)

Prompt = tuple[Sequence[Message], Sequence[ToolSpec]]


class Exchange:
    """Making one looks the request up in the recording, so do it inside ``with gateway``.

    If ``response`` is then ``None``, send the request and pass what comes back to ``finish``. ``route`` names
    the way that an agent's call took, and ``prompt`` spares the reading of a request that we wrote.
    """

    def __init__(
        self, gateway: Gateway, request: Request, role: str, route: str, prompt: Prompt | None = None
    ) -> None:
        self._gateway = gateway
        self._redactor = gateway.limits.redactor
        self._request = gateway.signed_texts.as_replayed(request)
        self._masked = self._redactor.masked(self._request)
        if request.former and self._masked is not request:
            self._masked.former = partial(_as_matched, gateway.signed_texts, self._redactor, request.former)
        self._role = role
        self._prompt = prompt
        self.response: Response | None = None
        """What the agent is to get."""
        self.reply: Reply | None = None

        is_a_retry = self._masked.digest in gateway.unanswered
        if role == "agent" and not is_a_retry and request.is_model_call:
            gateway.count_step(route)
        if interaction := gateway.player.replay(self._masked):
            self._play(interaction)
            return
        gateway.admit(self._masked)
        if is_a_retry:
            self.note_retry()
        gateway.unanswered[self._masked.digest] = unreachable("the connection failed")
        self.wait_for_turn()

    def wait_for_turn(self) -> None:
        """Wait until the request may be sent, or sent again."""
        if self._request.is_model_call:
            self._gateway.wait_for_turn(self._masked.model)
        self.restart_clock()

    def restart_clock(self) -> None:
        self._started = time.monotonic()
        self._sent_at = time.time()

    def note_throttling(self, refusal: Throttled) -> None:
        self._gateway.note_throttling(self._masked.model, refusal, self._sent_at)

    def note_retry(self) -> None:
        self._gateway.retrying.add(self._masked.digest)

    def note_cancelled(self) -> None:
        if (
            self._masked.digest in self._gateway.unanswered
            and self._masked.digest not in self._gateway.retrying
        ):
            self._gateway.unanswered[self._masked.digest] = InfrastructureError(
                "the agent cancelled a request before its answer came, and that cannot be replayed. "
                "For an input guardrail of the OpenAI Agents SDK, set run_in_parallel=False."
            )

    def abandon(self) -> None:
        """Give the request up, because its failure has ended the case."""
        self._gateway.unanswered.pop(self._masked.digest, None)

    def finish(self, received: Response, retry_after: float | None = None) -> CaseEnded | None:
        """Record a live response and set ``response``.

        A fault that the client may retry is returned; if no answer ever comes, it ends the case. After
        ``Throttled``, make a new exchange, which waits its turn. Any other fault is raised.
        """
        gateway, masked = self._gateway, self._masked
        seconds = round(time.monotonic() - self._started, 3)
        reply = received.reply(masked.dialect) if masked.is_model_call else None
        fault = self._fault(received, reply)
        if fault and not isinstance(fault, (RunStopped, Overflow)):
            gateway.unanswered[masked.digest] = fault
            self.note_retry()
            self.response = received
            if isinstance(fault, Throttled):
                fault.retry_after = retry_after or fault.retry_after
                self.note_throttling(fault)
            return fault
        self.abandon()
        if fault:
            raise fault
        stored = received.changed(lambda data: self._redactor.conceal(data, self._request))
        if masked.is_model_call:
            stored = with_signatures(stored, received)
        interaction = Interaction(masked.method, masked.uri, "", stored, seconds, role=self._role)
        is_a_reply = masked.is_model_call and not received.is_redirect
        if reply and reply.message.stop in ("refusal", "malformed") and not reply.tokens.input:
            # The provider turned the reply down and counted nothing, which is not an unknown price.
            interaction.cost = 0.0
        elif is_a_reply:
            interaction.cost = gateway.charge(masked.model, reply.tokens if reply else Tokens())
        if values := self._redactor.masked_values(self._request):
            # Of the reply as it is stored, so that nothing redacted gets into the file this way.
            as_stored = stored.reply(masked.dialect) if is_a_reply else None
            interaction.quoted = quoted_in(as_stored.message, values) if as_stored else None
        gateway.retrying.discard(masked.digest)
        gateway.player.add(masked, interaction)
        self._play(interaction, received)
        if not is_a_reply:
            # Another service may hand out a token, which the live run needs.
            self.response = received
        return None

    def _play(self, interaction: Interaction, received: Response | None = None) -> None:
        """Set ``response`` and ``reply`` to what the agent is to get of a recorded interaction."""
        request, redactor = self._request, self._redactor
        response = interaction.response
        if redactor.has_placeholder(response):
            response = response.changed(partial(redactor.reveal, request=request))
        self.response = response
        if not request.is_model_call:
            redactor.learn_tokens(interaction.response)
            if '"model"' in str(response.content):
                self._gateway.toolless_replies.append(str(response.content))
            return
        if response.is_redirect:
            return
        as_signed = received or response
        reply = response.reply(request.dialect)
        former_reading = reply.former_reading if reply else None
        if former_reading and not self._gateway.player.is_of_first_release(interaction):
            former_reading = None
        self._count(interaction, reply, former_reading)
        if interaction.quoted:
            response = requoted(response, interaction.quoted, redactor.masked_values(request))
        if response is not interaction.response or received:
            response = self.response = self._gateway.signed_texts.restored(response, as_signed)
            reply = response.reply(request.dialect)
        if reply and former_reading and self._prompt:
            # An agent on task.model made its next recorded request from that reading.
            reply = reply._replace(message=former_reading)
        self.reply = reply
        if self._role == "agent" and (reply or not request.is_for_no_reply):
            self._add_to_transcript(response, interaction.place)

    def _count(self, interaction: Interaction, reply: Reply | None, former_reading: Message | None) -> None:
        """Add the call to the gateway's. Raise if its reply must be readable and is not."""
        gateway, request = self._gateway, self._request
        is_stored_unread = request.dialect is not None and request.dialect.stored_unread
        if reply and not is_stored_unread:
            message = former_reading or reply.message
        elif is_stored_unread or not request.has_known_reply:
            # A reply that is not read still tells one recording from another.
            message = Message("assistant", str(interaction.response.content))
        else:
            recorded = gateway.player.recorded
            raise damaged(recorded.path if recorded else None, "a response is not a model's reply")
        model, tokens = self._masked.model, reply.tokens if reply else Tokens()
        cost = gateway.limits.prices.own_cost(model, tokens)
        if cost is None:
            cost = interaction.cost
        gateway.calls.append(ModelCall(self._role, model, message, tokens, cost, interaction.seconds))

    def _add_to_transcript(self, response: Response, place: int | None) -> None:
        gateway, prompt = self._gateway, self._prompt
        if prompt is None and (conversation := read_request(self._request.path, self._request.body)):
            prompt = conversation.messages, conversation.tools
            gateway.transcript.note_answered(conversation.messages)
        history, tools = prompt or ((), ())
        gateway.note_offer(tools, self.reply.message if self.reply else None)
        if self.reply is None:
            gateway.unreadable.append(compact_json(response.data() or str(response.content)))
            gateway.transcript.add_history(history)
            return
        gateway.hosted_calls += self.reply.hosted_calls
        gateway.transcript.add_model_call(history, self.reply.message, place)

    def _fault(self, received: Response, reply: Reply | None) -> CaseEnded | None:
        request = self._request
        if received.is_redirect:
            return None
        if not request.is_model_call:
            if received.status < 400 or received.status in _ANSWERS:
                return None
            return InfrastructureError(
                f"{request.path.partition('?')[0]} answered {received.status}, which is never recorded. "
                "If that host is no model's, leave it out with --sop-unrecorded-host=HOST."
            )
        if reply and reply.outage:
            cause = shorten(self._redactor.scrub(reply.outage))
            return InfrastructureError(f"the provider gave no answer ({cause}). Run again later.")
        # An error can be the model's own, and is then recorded like any reply.
        if received.status >= 300 and not (reply and reply.message.stop == "malformed"):
            message = self._redactor.scrub(error_message(received.data() or received.content))
            return refusal(received.status, message, request.model, request.dialect)
        if reply or (not request.has_known_reply and received.is_whole()):
            return None
        content = shorten(self._redactor.scrub(str(received.content)))
        return InfrastructureError(
            f"the provider's answer broke off or is not a model's reply: {content}. Check the base URL."
        )


def _as_matched(
    signed: SignedTexts, redactor: Redactor, make: Callable[[], Request | None]
) -> Request | None:
    request = make()
    return redactor.masked(signed.as_replayed(request)) if request else None
