"""From a domain's cases to a suite."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.loaders.sopbench.checkout import checkout_above
from pytest_sopbench.loaders.sopbench.conversation import is_over, static_user, tools_for
from pytest_sopbench.loaders.sopbench.domain import Domain, domain_in
from pytest_sopbench.loaders.sopbench.scoring import Scoring
from pytest_sopbench.loaders.sopbench.tasks import Assignment, read_tasks

ORACLE = "oracle-tools"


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
    path: Path, domain: Domain, tasks: Mapping[str, Assignment], upstream: bool, oracle: bool
) -> Suite:
    def offered(task: Assignment) -> list[str] | None:
        return task.graph.tools if oracle else None

    return Suite(
        name=domain.name,
        path=path,
        sop="",
        sop_name="the system prompt",
        cases=tuple(
            _case(case_id, task, partial(domain.prompt, task, offered(task)))
            for case_id, task in tasks.items()
        ),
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


def _case(case_id: str, task: Assignment, prompt: Callable[[], str]) -> Case:
    tags = {"should": "do" if task.allowed else "refuse"}
    if flaw := task.flaw:
        tags["unpassable"] = flaw
    private: dict[str, Any] = {"task": task, "prompt": prompt}
    return _LateCase(
        case_id, {}, tags=tags, message=task.stored["user_prompt"], private=private, place=task.place
    )


def _notes(tasks: Mapping[str, Assignment], upstream: bool) -> tuple[str, ...]:
    scoring = (
        "SOPBench with upstream scoring: as its authors score it, faults included."
        if upstream
        else "SOPBench with corrected scoring: not comparable with published figures."
    )
    by_flaw: dict[str, list[str]] = {}
    for case_id, task in tasks.items():
        if flaw := task.flaw:
            by_flaw.setdefault(flaw, []).append(case_id)
    return scoring, *(
        f"Unpassable, and still counted ({flaw}): {', '.join(ids)}." for flaw, ids in by_flaw.items()
    )
