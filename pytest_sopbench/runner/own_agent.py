"""What the model's traffic shows of a user's own agent, and what stayed out of sight."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from pytest_sopbench.core.episode import NEVER_ANSWERED, Call, Episode
from pytest_sopbench.core.errors import InfrastructureError, SopError
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.messages import Message, Model, ToolCall, ToolSpec, why_broken
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.declare import with_defaults
from pytest_sopbench.core.tools.envelopes import parts_of, without_envelope
from pytest_sopbench.core.tools.outcomes import as_json, is_a_timeout, reports_an_error
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.core.transcript import AskedCall
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.llm.model_names import same_model
from pytest_sopbench.llm.models import SelectedModel
from pytest_sopbench.runner.unseen import unanswered_in_broken_replies, unseen_tools


def observed(
    episode: Episode, gateway: Gateway, suite: Suite, case: Case, tools: ToolRegistry, model: Model | None
) -> Episode:
    """Add the calls that only the traffic shows, and hold the agent to what the built-in ones do."""
    if isinstance(model, SelectedModel):
        _check_model(model, {call.model for call in gateway.calls_of("agent")})
    replies, unfinished = gateway.transcript.replies, episode.unfinished
    # Whatever the agent made of a reply that was cut off or refused, the model never finished.
    if unfinished is None and replies:
        unfinished = why_broken(replies[-1])
    if unfinished is None and suite.scripted_turns:
        unfinished = _why_unheard(episode.dialogue, suite.scripted_turns(case))

    declared = episode.known_tools or frozenset()
    log = _log(gateway, declared, tools)
    # A log's stand-in for a tool of the agent's own says nothing of an agent that leaves task.tools alone.
    served = {name for name, tool in tools.tools.items() if tools.log or not tool.from_a_log}
    unwrapped = set(suite.agent_tools) - tools.wrapped.keys() - served
    causes = list(unseen_tools(gateway, log, declared, tools.wrapped, unwrapped))
    if unfinished is None:
        causes.append(unanswered_in_broken_replies(gateway, log, unwrapped))
    causes = [found for found in causes if found.tools]
    return replace(
        episode,
        log=log,
        unfinished=unfinished,
        unseen=tuple(dict.fromkeys(name for found in causes for name in found.tools)),
        out_of_sight=" and ".join(found.cause for found in causes),
        advice_on_unseen=causes[0].advice if causes else "",
        known_tools=declared.union(gateway.offered_tools),
    )


def _log(gateway: Gateway, declared: Collection[str], tools: ToolRegistry) -> tuple[Call, ...]:
    # A fixture may have called a tool before the case began.
    log = tools.log[: len(tools.log) - sum(isinstance(entry, Call) for entry in gateway.transcript.calls)]
    places = gateway.transcript.recorded_places
    asked_for = {id(entry.call): entry for entry in gateway.transcript.calls if isinstance(entry, AskedCall)}
    for entry in gateway.transcript.calls:
        if isinstance(entry, Call):
            if asked := asked_for.get(id(entry)):
                entry = replace(entry, unknown_in=frozenset(range(asked.reply, asked.answered_before)))
            log.append(_as_recorded_too(entry, entry.reply, places))
        # Some frameworks take their final answer as the call of a tool that nothing runs.
        elif not entry.logged and (entry.result or entry.request.name in declared):
            name = entry.request.name
            call = call_in_traffic(entry, gateway.offered_tools.get(name))
            call = _as_recorded_too(call, entry.answered_before if entry.result else None, places)
            # A wrapped tool that ran would have been logged.
            log.append(replace(call, succeeded=False) if name in tools.wrapped else call)
    return tuple(log)


def _as_recorded_too(call: Call, known_from: int | None, places: Mapping[int, int]) -> Call:
    """Replies to requests that were made at once come in another order in replay, and both orders count."""
    if call.reply is None or known_from is None or known_from not in places:
        return call
    overtaken = {
        reply for reply, place in places.items() if reply > call.reply and place < places[known_from]
    }
    return replace(call, unknown_in=call.unknown_in | overtaken) if overtaken else call


def call_in_traffic(asked: AskedCall, spec: ToolSpec | None) -> Call:
    """A call that was never answered did not succeed, but it may well have run, so it is no error."""
    request, result = asked.request, asked.result
    arguments = request.arguments if isinstance(request.arguments, Mapping) else {}
    call = Call(request.name, arguments, NEVER_ANSWERED, succeeded=False, reply=asked.reply)
    call = replace(call, user_said=asked.user_said)
    if spec is not None:
        names = tuple(spec.schema.get("properties") or ())
        call = replace(call, completing=partial(with_defaults, spec.schema), parameters=names or None)
    if result is None:
        return call
    text = without_envelope(result.text, request.name)
    json_text = as_json(text)
    text = json_text or text
    failed = result.is_error or any(map(reports_an_error, [text, *parts_of(text)]))
    error = failed and not is_a_timeout(text)
    call = replace(call, text=text, is_json=json_text is not None, error=error, succeeded=not failed)
    takes_plain_text = spec is not None and call.parameters is None
    if isinstance(request.arguments, str) and not error and not takes_plain_text:
        call = replace(call, completing=partial(_refuse_arguments, request))
    return replace(call, unknown_in=frozenset(range(asked.reply, asked.answered_before)))


def _refuse_arguments(request: ToolCall, arguments: Mapping[str, Any]) -> NoReturn:
    """The agent made something of text that is no JSON object, and no rule can know what."""
    raise SopError(
        f"{request.name} ran on arguments that are not a JSON object, so a rule cannot read them: "
        f"{shorten(repr(request.arguments), 80)}. Wrap the tool with task.tools.wrap(function)."
    )


def _check_model(selected: SelectedModel, called: Collection[str]) -> None:
    """Raise if the agent called models, and never the one that names its row."""
    if not called:
        return
    for name in (selected.name, selected.provider.model_id):
        if any(same_model(name, model) for model in called):
            return
    names = ", ".join(sorted(model or "a model with no name" for model in called))
    raise InfrastructureError(
        f"the row is named for {selected.name}, but the agent's own client called {names}. Pass "
        "task.model.name to the client, or drop --sop-model; --sop-user-model names one for the user alone."
    )


def _why_unheard(dialogue: Sequence[Message], scripted_turns: int | None) -> str | None:
    """Say why a case is unfinished whose agent did not hear the user out. A model's user has no script."""
    heard = sum(turn.role == "user" for turn in dialogue)
    if scripted_turns is not None and heard >= scripted_turns:
        return None
    if not any(turn.role == "assistant" for turn in dialogue):
        raise InfrastructureError(
            "the agent never called task.reply, so it heard only the user's first message. "
            "Pass each of its replies to task.reply, which returns the user's next words. "
            'A program prints each as a line {"text": "..."}.'
        )
    if scripted_turns is None:
        return None
    return "the agent ended the conversation before the user had said every scripted turn"
