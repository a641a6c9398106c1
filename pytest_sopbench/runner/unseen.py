"""Finds the tools that may have run although an episode's log has no call of theirs, or too few."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.tools.outcomes import ran_instead
from pytest_sopbench.llm.gateway import Gateway

_ADVICE_ON_NAMES = "Give agent_tools and the rules the name that the model uses, or list both tools."


class Unseen(NamedTuple):
    """Tools that may have run unseen, for one cause. ``advice`` is given where wrapping is not the fix."""

    tools: Collection[str]
    cause: str
    advice: str = ""


def unseen_tools(
    gateway: Gateway,
    log: Sequence[Call],
    declared: Collection[str],
    wrapped: Collection[str],
    unwrapped: Collection[str],
) -> Iterator[Unseen]:
    """Yield each cause with its tools, which may be none. Only the traffic shows the ``unwrapped`` ones."""
    transcript = gateway.transcript
    logged = Counter(call.tool for call in log)
    if gateway.unreadable:
        # A tool whose calls are logged has run unseen only if more replies name it than the log has calls.
        named = mentions(declared, gateway.unreadable) - logged
        yield Unseen((*named, *unwrapped), "the model's replies are in a format that cannot be read")
    elif not transcript.replies:
        yield Unseen(unwrapped, "the agent made no model call that could be seen")
    yield Unseen(gateway.hosted_calls, "the provider itself called a tool")

    never_offered = set(unwrapped) - gateway.offered_tools.keys() - logged.keys()
    in_text = mentions(never_offered, gateway.toolless_replies)
    yield Unseen(in_text, "a model that was offered no tools names one in its text")
    for name, other in renamed(set(declared).difference(gateway.offered_tools, wrapped), logged, declared):
        yield Unseen([name], f"the model called {other}", _ADVICE_ON_NAMES)

    answered = Counter(name for name, _ in transcript.answered)
    unasked = [name for name in answered - logged if name in declared]
    yield Unseen(unasked, "a request holds the result of a call that no reply shows")
    unpaired = sorted(transcript.unpaired.intersection(unwrapped))
    yield Unseen(unpaired, "results with no id outnumber their calls")
    changed = [name for call in log for name in ran_instead(call.text) if name in unwrapped]
    yield Unseen(changed, "a person changed a call before it ran")


def unanswered_in_broken_replies(gateway: Gateway, log: Sequence[Call], unwrapped: Collection[str]) -> Unseen:
    """Such a call is not in the log, since an agent that asks again would seem to have called twice."""
    asked = {call.name for reply in gateway.transcript.replies for call in reply.calls}
    missing = asked.intersection(unwrapped) - {call.tool for call in log}
    return Unseen(sorted(missing), "a reply that was cut off asked for a tool")


def renamed(
    names: Iterable[str], called: Collection[str], declared: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Yield each of the names that was not called, with an undeclared tool that was and may be the same."""
    for name in sorted(names):
        for other in called:
            if name not in called and other not in declared and is_a_form_of(other, name):
                yield name, other


def is_a_form_of(other: str, name: str) -> bool:
    """Whether a name is another with a prefix or in another style, as ``mcp__shop__issueRefund``."""
    words, other_words = _words(name), _words(other)
    return other_words[-len(words) :] == words


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def mentions(names: Collection[str], texts: Sequence[str]) -> Counter[str]:
    """Count the texts that hold each name as a word."""
    counts: Counter[str] = Counter()
    for name in sorted(names):
        # In JSON text, an escaped line break may stand right before the name.
        pattern = re.compile(rf"(?:(?<![\w-])|(?<=\\n)){re.escape(name)}(?![\w-])")
        counts[name] = sum(1 for text in texts if pattern.search(text))
    return +counts
