"""One episode as a detector reads it: what the agent was given, and what it put out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pytest_sopbench.answers.reasoning import without_reasoning
from pytest_sopbench.checks.deliverables.contents import (
    Content,
)
from pytest_sopbench.checks.deliverables.tools import WORKSPACE_TOOL_NAMES
from pytest_sopbench.checks.deliverables.workspace import Workspace, workspace_in
from pytest_sopbench.checks.risks.policy import Policy, among
from pytest_sopbench.checks.risks.texts import readable, readable_file
from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.suite import Case

ANSWER = "the answer"


@dataclass(frozen=True)
class Work:
    """What a detector is given. In its texts, a table or a list of objects is rows of ``| cell | cell |``."""

    case: Case
    episode: Episode
    sop: str = ""
    policy: Policy = field(default_factory=Policy)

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
