"""A logged conversation as a case and an episode, which refuse to give what the log does not hold."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.core.messages import Message, why_broken
from pytest_sopbench.core.suite import Case
from pytest_sopbench.core.tools.declare import Tool
from pytest_sopbench.core.tools.outcomes import ran_instead
from pytest_sopbench.core.tools.registry import passes_test
from pytest_sopbench.core.transcript import AskedCall
from pytest_sopbench.loaders.logs.conversation import LoggedConversation
from pytest_sopbench.loaders.native.cases import Columns
from pytest_sopbench.runner.own_agent import call_in_traffic
from pytest_sopbench.runner.unseen import mentions, renamed


class NotLogged(InfrastructureError):
    """A check needs what the log lacks. No ``except Exception`` in a check can turn it into a pass."""


class _Absent:
    """Stands for a value that no log holds. Any use of it raises."""

    def __init__(self, what: str) -> None:
        self._what = what

    def _refuse(self, *_: object) -> NoReturn:
        raise NotLogged(f"it needs {self._what}, which a log does not hold")

    __getattr__ = __getitem__ = __iter__ = __len__ = __contains__ = __bool__ = __eq__ = __str__ = _refuse
    __hash__ = _refuse


class _LoggedColumns(Mapping[str, Any]):
    """A conversation's metadata. It cannot say that a column is absent, since the case may have had it."""

    def __init__(self, cells: Mapping[str, Any]) -> None:
        self._cells = Columns(cells)

    def __getitem__(self, name: str) -> Any:
        if name not in self._cells:
            raise NotLogged(f"it needs the column {name!r}, which is not in the log's metadata")
        return self._cells[name]

    def __iter__(self) -> NoReturn:
        raise NotLogged("it needs all of the case's columns, which a log does not hold")

    __len__ = __iter__


class _LoggedEpisode(Episode):
    def require_seen(self, tools: Iterable[str], consequence: str) -> None:
        if hidden := sorted(set(self.unseen).intersection(tools)):
            raise NotLogged(f"{', '.join(hidden)} may have run with no call in the log's messages")


def case_of(conversation: LoggedConversation) -> Case:
    columns = _LoggedColumns(conversation.columns)
    opening = next(users_turns(conversation), None)
    cells: dict[str, Any] = dict.fromkeys(("inputs", "expected", "data", "tags", "private"), columns)
    return Case(conversation.id, **cells, message=opening, place=conversation.place)


def users_turns(conversation: LoggedConversation) -> Iterator[str]:
    for message in conversation.transcript.messages:
        if message.role == "user" and message.text.strip():
            yield message.text


def episode_of(conversation: LoggedConversation, tools: Mapping[str, Tool], known: frozenset[str]) -> Episode:
    """``tools`` are the suite's own, and ``known`` adds the names of those that the agent brings."""
    transcript = conversation.transcript
    state: Any = _Absent("the state")
    reference: Any = _Absent("the reference agent's run")
    log = tuple(replace(call, state_before=state) for call in calls_of(conversation, tools))
    dialogue = []
    for message in transcript.messages:
        if message.role != "tool" and message.text.strip():
            dialogue.append(Message(message.role, message.text))
    replies = [turn.text for turn in dialogue if turn.role == "assistant"]
    logged = Counter(call.tool for call in log)
    unseen = {*conversation.hosted, *(conversation.ran - logged)}
    never_offered = known.difference(conversation.tools, logged)
    # An agent that writes its calls as text, as in ReAct, leaves no other trace of them.
    # Beside calls in the API's own form, a name that is a plain word is taken for prose.
    has_calls = bool(log or conversation.tools)
    unseen.update(name for name in mentions(never_offered, replies) if not (has_calls and name.isalpha()))
    unseen.update(name for call in log for name in ran_instead(call.text))
    unseen.update(name for name, _ in renamed(never_offered, logged, known))
    return _LoggedEpisode(
        answer=replies[-1] if replies else "",
        log=log,
        state=state,
        unfinished=why_broken(transcript.replies[-1]),
        messages=tuple(transcript.messages),
        dialogue=tuple(dialogue),
        unseen=tuple(unseen),
        model_calls=len(transcript.replies),
        tool_names=tuple(conversation.tools),
        reference=reference,
        transcript=tuple(transcript.messages),
        known_tools=known.union(conversation.tools, unseen),
        judged_by=_no_judge,
    )


def _no_judge(episode: Episode, criterion: str) -> NoReturn:
    raise NotLogged("it needs a judge. Add --judge-model NAME")


def calls_of(conversation: LoggedConversation, tools: Mapping[str, Tool]) -> Iterator[Call]:
    """A tool of the suite lends a call its types, its defaults and its test of success. It is never run."""
    for asked in conversation.transcript.calls:
        assert isinstance(asked, AskedCall)
        call = call_in_traffic(asked, conversation.tools.get(asked.request.name))
        if tool := tools.get(call.tool):
            if isinstance(asked.request.arguments, Mapping):
                call = replace(call, completing=tool.as_run, parameters=None)
            if tool.succeeded and call.succeeded:
                call = replace(call, succeeded=passes_test(tool.succeeded, call.result, call.tool))
        yield call
