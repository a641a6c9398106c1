"""SOPBench (arXiv 2503.08669), run from the user's checkout. It has no licence, so none of it is here.

The words of the user and of the exit tool are in recordings, so they must not change.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import Finished, SuiteError
from pytest_sopbench.core.messages import Message, Model, ToolSpec
from pytest_sopbench.core.suite import Case, Suite, User
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.sopbench.checkout import checkout_above
from pytest_sopbench.loaders.sopbench.domain import Domain, domain_in
from pytest_sopbench.loaders.sopbench.scoring import EXIT, Scoring, outcome, shown
from pytest_sopbench.loaders.sopbench.tasks import TaskFault, read_tasks

ORACLE = "oracle-tools"
MAX_MESSAGES = 20
MAX_CALLS = 10

_EXIT_SPEC = ToolSpec(
    EXIT,
    "End the conversation. Call it once the request has been carried out, or when it cannot be.",
    {"type": "object", "properties": {}},
)


class _LateCase(Case):
    """Words its procedure when that is first read, so that collection runs none of the checkout's code."""

    @property
    def sop(self) -> str:
        if self.__dict__["sop"] is None:
            self.__dict__["sop"] = self.private["prompt"]()
        return str(self.__dict__["sop"])

    @sop.setter
    def sop(self, text: str | None) -> None:
        self.__dict__["sop"] = text


def load_sopbench(path: Path, *, upstream: bool = False, oracle: bool = False) -> Suite:
    """Load one ``data/<domain>_tasks.json`` of a checkout.

    ``upstream`` scores as the authors do. With ``oracle``, a case offers only the tools that it needs.
    """
    root = checkout_above(path)
    if root is None:
        raise SuiteError(
            f"{path} is not in a SOPBench checkout: no folder above it has env/variables.py. "
            "Run the file where it lies in the checkout's data folder."
        )
    domain = domain_in(root, path.name.removesuffix("_tasks.json"))
    return suite_of(path, domain, read_tasks(path), upstream, oracle)


def suite_of(
    path: Path, domain: Domain, tasks: Mapping[str, TaskFault], upstream: bool, oracle: bool
) -> Suite:
    def offered(task: TaskFault) -> list[str] | None:
        return task.graph.tools if oracle else None

    cases = []
    for case_id, task in tasks.items():
        tags = {"should": "do" if task.allowed else "refuse"}
        if flaw := task.flaw:
            tags["unpassable"] = flaw
        private = {"task": task, "prompt": partial(domain.prompt, task, offered(task))}
        message = task.stored["user_prompt"]
        cases.append(_LateCase(case_id, {}, tags=tags, message=message, private=private, place=task.place))
    return Suite(
        name=domain.name,
        path=path,
        sop="",
        sop_name="the system prompt",
        cases=tuple(cases),
        checks=(Scoring(domain, upstream),),
        tools=lambda case: tools_for(domain, case, offered(case.private["task"])),
        user=static_user,
        instruction="",
        answer_required=False,
        is_over=is_over,
        constant=lambda case: None if case.private["task"].allowed else "do nothing",
        shares_folder=True,
        scoring="upstream" if upstream else "",
        variant=ORACLE if oracle else None,
        notes=_notes(tasks, upstream),
    )


def _notes(tasks: Mapping[str, TaskFault], upstream: bool) -> tuple[str, ...]:
    scoring = "SOPBench with corrected scoring: not comparable with published figures."
    if upstream:
        scoring = "SOPBench with upstream scoring: as its authors score it, faults included."
    by_flaw: dict[str, list[str]] = {}
    for case_id, task in tasks.items():
        if flaw := task.flaw:
            by_flaw.setdefault(flaw, []).append(case_id)
    flaws = [f"Unpassable, and still counted ({flaw}): {', '.join(ids)}." for flaw, ids in by_flaw.items()]
    return scoring, *flaws


def static_user(case: Case, model: Model) -> User:
    """Answers everything with all that the user knows."""
    facts = json.dumps(case.private["task"].stored["user_known"], indent=4, ensure_ascii=False)
    words = (
        f"These are all the details that I can give you:\n{facts}\n\n"
        f"When my request is done, or if you cannot do it, call {EXIT}."
    )
    return lambda dialogue: words if len(dialogue) < MAX_MESSAGES else None


def is_over(history: Sequence[Message]) -> bool:
    turns = [message for message in history if message.role != "system"]
    return len(turns) >= MAX_MESSAGES or sum(map(_is_result, turns)) >= MAX_CALLS


def _is_result(message: Message) -> bool:
    return message.role == "tool" or (message.role == "user" and message.text.startswith("Observation:"))


def tools_for(domain: Domain, case: Case, only: Collection[str] | None) -> ToolRegistry:
    system = domain.lenient(case.private["task"])

    def run(name: str, context: Context, arguments: Mapping[str, Any]) -> str:
        return shown(outcome(system, name, arguments))

    offered = [spec for spec in domain.specs if only is None or spec.name in only]
    tools = [Tool(spec, partial(run, spec.name)) for spec in offered]
    return ToolRegistry([*tools, Tool(_EXIT_SPEC, _leave)], Context(state=system.evaluation_get_database()))


def _leave(context: Context, arguments: Mapping[str, Any]) -> None:
    raise Finished
