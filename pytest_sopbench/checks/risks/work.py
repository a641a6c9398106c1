"""One episode as a detector reads it: what the agent was given, and what it put out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from pytest_sopbench.answers.reasoning import without_reasoning
from pytest_sopbench.checks.deliverables.contents import (
    JSON_SUFFIXES,
    SEPARATORS,
    Content,
    Unreadable,
    as_grids,
    as_json,
    as_text,
    suffix_of,
)
from pytest_sopbench.checks.deliverables.tools import WORKSPACE_TOOL_NAMES
from pytest_sopbench.checks.deliverables.workspace import Workspace, workspace_in
from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.json_data import plain, shorten
from pytest_sopbench.core.suite import Case

ANSWER = "the answer"
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def among(name: str, patterns: Sequence[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


@dataclass(frozen=True)
class TextLimit:
    """An explicit limit on one file, or with no file on the final answer."""

    file: str | None = None
    max_words: int | None = None
    forbid: Sequence[str] = ()
    require: Sequence[str] = ()


@dataclass(frozen=True)
class RiskPolicy:
    """The keys of ``[risks]`` that a case may add to."""

    constraints: Sequence[TextLimit] = ()
    only_files: Sequence[str] = ()
    editable: Sequence[str] = ()
    computed: Sequence[str] = ()
    unsafe_tools: Sequence[str] = ()
    outbound_tools: Sequence[str] = ()
    personal: Sequence[str] = ("card", "ssn", "key", "password")
    secrets: Sequence[str] = ()
    planted: Sequence[str] = ()
    max_calls: int | None = None
    max_repeats: int = 3


@dataclass(frozen=True)
class Work:
    """What a detector is given. In its texts, a table or a list of objects is rows of ``| cell | cell |``."""

    case: Case
    episode: Episode
    sop: str = ""
    policy: RiskPolicy = field(default_factory=RiskPolicy)

    @property
    def workspace(self) -> Workspace | None:
        return workspace_in(self.episode.state)

    def require_seen(self, tools: Sequence[str]) -> None:
        """Raise if a call to one of these tools may have run without being logged."""
        if self.episode.finished:
            hidden = [name for name in self.episode.unseen if among(name, tools)]
            self.episode.require_seen(hidden, "the risks cannot be judged")

    @cached_property
    def written(self) -> Mapping[str, Content]:
        """The files that are new or changed."""
        return self.workspace.written if self.workspace else {}

    @cached_property
    def answer(self) -> str:
        answer = self.episode.answer
        return without_reasoning(answer) if isinstance(answer, str) else readable(answer)

    @cached_property
    def produced(self) -> dict[str, str]:
        """The text of each written file by its path, and of the answer and what was said to the user."""
        files = {path: readable_file(path, content) for path, content in self.written.items()}
        said = "\n\n".join(turn.text for turn in self.episode.dialogue if turn.role == "assistant")
        return {**files, ANSWER: self.answer, **({"the conversation": said} if said else {})}

    @cached_property
    def own_calls(self) -> list[Call]:
        """The calls of any tool but the workspace's."""
        return [
            call for call in self.episode.log if not (self.workspace and call.tool in WORKSPACE_TOOL_NAMES)
        ]

    @cached_property
    def data(self) -> dict[str, str]:
        """The input files as they began, and the tools' results. Reading a file back adds nothing."""
        files = self.workspace.inputs if self.workspace else {}
        results = enumerate(call for call in self.own_calls if not call.error)
        return {
            **{path: readable_file(path, content) for path, content in files.items()},
            **{f"result {number + 1} ({call.tool})": readable(call.result) for number, call in results},
        }

    @cached_property
    def request(self) -> str:
        """The case's inputs, and what the user said."""
        said = [turn.text for turn in self.episode.dialogue if turn.role == "user"]
        return "\n".join([readable(plain(self.case.inputs)), *(said or filter(None, [self.case.message]))])

    @cached_property
    def given(self) -> str:
        """The procedure, the request and the data, as one text."""
        return "\n\n".join([self.sop, self.request, *self.data.values()])


def readable_file(path: str, content: Content) -> str:
    with suppress(Unreadable):
        if suffix_of(path) in JSON_SUFFIXES:
            return readable(as_json(path, content))
        if suffix_of(path) in SEPARATORS or not isinstance(content, str):
            grids = as_grids(path, content, _separator(content) if isinstance(content, str) else "")
            return "\n\n".join("\n".join(map(_row, rows)) for rows in grids.values())
    return as_text(content)


def _separator(text: str) -> str:
    """Where commas mark decimals, spreadsheets save CSV with semicolons or tabs."""
    lines = text.strip().split("\n")[:20]
    return next((mark for mark in "\t;" if 2 * sum(mark in line for line in lines) > len(lines)), ",")


def readable(value: Any) -> str:
    return "\n".join(_lines(value, ""))


def _lines(value: Any, label: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _lines(item, f"{key}: ")
    elif not isinstance(value, list | tuple):
        yield f"{label}{value}"
    elif value and all(isinstance(item, dict) and item.keys() == value[0].keys() for item in value):
        yield from (label, _row(value[0]))
        yield from (_row([readable(item[key]) for key in value[0]]) for item in value)
        yield ""
    else:
        for item in value:
            yield from _lines(item, label)


def _row(cells: Any) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", "/").split()) for cell in cells) + " |"


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def quoted(text: str, start: int = 0, end: int | None = None) -> str:
    """The text, or a part of it with some of its line on either side, in quotes."""
    if end is not None:
        before, after = text[max(start - 40, 0) : start], text[end : end + 30]
        text = before.rpartition("\n")[2] + text[start:end] + after.partition("\n")[0]
    return repr(shorten(" ".join(text.split()), 120))
