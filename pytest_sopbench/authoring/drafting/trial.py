"""Runs a draft's code on its cases. Only ``--run-code`` leads here."""

import io
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from pytest_sopbench.authoring.drafting import prompts
from pytest_sopbench.authoring.drafting.asking import Asker
from pytest_sopbench.authoring.drafting.folder import suite_files
from pytest_sopbench.authoring.drafting.shapes import Rejected
from pytest_sopbench.authoring.drafting.stages import Draft
from pytest_sopbench.checks.evaluate import evaluate
from pytest_sopbench.core.clauses import Clause, clauses_of
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import SopError, SuiteError, TimedOut
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.task import Agent
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.reports.coverage import unreached
from pytest_sopbench.runner.play import play

TIME_LIMIT = 10.0

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class CodeRun:
    """What running the code showed. ``disputed`` has the cases whose label it does not give, by id."""

    disputed: dict[str, str]
    unreached: list[Clause]


class _Broken(Rejected):
    """A drafted file that failed when it was run."""

    def __init__(self, name: str, fault: str) -> None:
        super().__init__([fault])
        self.name = name


def mended(asker: Asker, draft: Draft) -> tuple[Draft, CodeRun]:
    """Code that breaks goes back to the model. A disputed label does not: that is for a person to settle."""
    for number in range(1, asker.attempts + 1):
        try:
            return draft, _tried(draft)
        except _Broken as broken:
            name, faults = broken.name, str(broken)
        if number < asker.attempts:
            prompt = prompts.mending(name, draft.schema, draft.tools, draft.reference, faults)
            code = asker.ask(f"mend-{number}", prompt, partial(draft.read, name))
            draft = replace(draft, tools=code) if name == "tools.py" else replace(draft, reference=code)
    raise SopError(
        f"the drafted {name} still breaks at attempt {asker.attempts}:\n{faults}\n"
        f"Go on with --attempts {asker.attempts + 2}, or drop --run-code to get the files and mend them."
    )


def _tried(draft: Draft) -> CodeRun:
    with (
        tempfile.TemporaryDirectory() as scratch,
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        for name, text in suite_files(draft, "").items():
            Path(scratch, name).write_bytes(text.encode())
        suite = load_native(Path(scratch, "suite.toml"))
        _import(suite, "tools.py", lambda: suite.tools(suite.cases[0]))
        agent = _import(suite, "reference.py", cast(Callable[[], Agent], suite.reference))
        episodes = [_played(suite, case, agent) for case in suite.cases]
    verdicts = {
        case.id: evaluate(suite, case, episode) for case, episode in zip(suite.cases, episodes, strict=True)
    }
    return CodeRun(
        {name: result.reason for name, result in verdicts.items() if result.status != "passed"},
        unreached(clauses_of(draft.sop), (episode.clauses for episode in episodes)),
    )


def _import(suite: Suite, name: str, load: Callable[[], Loaded]) -> Loaded:
    try:
        return TimeLimit(TIME_LIMIT).run(load)
    except (SuiteError, TimedOut) as error:
        # The fault is recorded in the next request, which must be the same in every run.
        raise _Broken(name, str(error).replace(f"{suite.path.parent}{os.sep}", "")) from None


def _played(suite: Suite, case: Case, agent: Agent) -> Episode:
    tools = suite.tools(case)
    episode = play(suite, case, agent, tools, limit=TimeLimit(TIME_LIMIT)).episode
    facts = f"; the case was {compact_json(case.data)}"
    for call in episode.log:
        # Only an exception other than ToolError is named in a result.
        if call.error and re.match(r"\w+(Error|Exception|Operation): ", call.result["error"]):
            raise _Broken("tools.py", f"{call.tool} raised {call.result['error']}{facts}")
    if not episode.finished:
        raise _Broken("reference.py", f"{episode.unfinished}{facts}")
    if missing := [name for name in suite.outputs if name not in episode.outputs]:
        raise _Broken("reference.py", f"the answer has no {missing[0]}{facts}")
    return episode
