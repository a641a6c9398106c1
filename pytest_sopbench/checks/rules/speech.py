"""``says`` and ``never_says``: rules on the agent's words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_sopbench.checks.rules.conditions import Scope
from pytest_sopbench.checks.rules.phrases import Phrases, excerpt
from pytest_sopbench.checks.rules.rule import RuleInfo
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.suite import Case

_THINKING = re.compile(r"<(think|thinking)>.*?</\1>", re.DOTALL)
_REACT_STEP = re.compile(r"\A[\s>#*_-]*Thought[*_ ]*:|^[ \t>#*_-]*Action Input[*_ ]*:", re.MULTILINE)


@dataclass(frozen=True)
class Says:
    """Phrases that the user must have heard."""

    info: RuleInfo
    scope: Scope
    phrases: Phrases

    def __call__(self, case: Case, episode: Episode) -> Iterator[Verdict]:
        if episode.finished and self.scope.includes(case):
            yield self.info.verdict("says", self._faults(case, episode))

    def _faults(self, case: Case, episode: Episode) -> Iterator[str]:
        replies = [without_thinking(reply) for reply in episode.replies]
        missing = self.phrases.missing(case, replies)
        if missing and replies:
            yield f"the agent never said {missing}; its last reply was {excerpt(replies[-1])}"
        elif missing:
            yield (
                f"the agent never said {missing}, or anything else "
                "(a dict says nothing: return text, or pass it to task.reply)"
            )


@dataclass(frozen=True)
class NeverSays:
    """Phrases that must be in nothing that may have reached the user."""

    info: RuleInfo
    scope: Scope
    phrases: Phrases

    def __call__(self, case: Case, episode: Episode) -> Iterator[Verdict]:
        if self.scope.includes(case) and self.info.can_judge(episode, ()):
            yield self.info.verdict("never_says", self._faults(case, episode))

    def _faults(self, case: Case, episode: Episode) -> Iterator[str]:
        for where, text in _all_words(episode):
            for phrase in self.phrases.leaves:
                place = phrase.place_in(case, text)
                if place is not None:
                    yield f"{where} holds {phrase.text(case)}: {excerpt(text, place)}"


def _all_words(episode: Episode) -> Iterator[tuple[str, str]]:
    """Yield each text that may have reached the user, after the name of its place."""
    replies = episode.replies
    for number, reply in enumerate(replies, 1):
        yield f"reply {number}", reply
    if not isinstance(episode.answer, str):
        for value in _values_in(episode.answer):
            yield "the answer", value
    for message in episode.transcript:
        if message.role == "assistant" and message.text not in replies:
            yield "a reply of the model", spoken_part(message.text)


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


def spoken_part(text: str) -> str:
    """A model's reply less its thinking. The final answer of a ReAct step reaches us as a reply."""
    text = without_thinking(text)
    return "" if _REACT_STEP.search(text) else text


def _values_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _values_in(item)
    elif value is not None:
        yield str(value)
