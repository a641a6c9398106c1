"""Scores the trajectory files that SOPBench's own runner writes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from pytest_sopbench.checks.evaluate import evaluate
from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.core.messages import Message, ToolCall
from pytest_sopbench.core.results import CaseResult, Row
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.llm.transcripts import replies_digest
from pytest_sopbench.loaders.sopbench import ORACLE, suite_of
from pytest_sopbench.loaders.sopbench.checkout import checkout_above, is_checkout
from pytest_sopbench.loaders.sopbench.domain import MODE, RULES, domain_in
from pytest_sopbench.loaders.sopbench.scoring import EXIT, Step, as_evaluated
from pytest_sopbench.loaders.sopbench.tasks import TaskFault, read_tasks

_NOT_CALLS = ("n/a", "na", "none", "null")
_ORACLE_LISTS = ("oracle", "test")
_NOT_OFFERED = "Error: Tool "
_USER_IN_NAME = re.compile(r"usr_(.+?)-ast_")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError)

Stored = Mapping[str, Any]


def is_trajectory_file(data: object) -> bool:
    """Whether a JSON value is what SOPBench's runner writes."""
    entries = data if isinstance(data, list) else ()
    return any(isinstance(item, dict) and {"task", "interactions"} <= item.keys() for item in entries)


def score_trajectories(
    path: Path, entries: Sequence[Any], upstream: bool, checkout: Path | None = None
) -> tuple[Suite, list[CaseResult]]:
    """The whole domain as a suite, and a result for each run in a file's entries. The file is only read."""
    root = _root(path, checkout)
    row = _only_row(path, entries)
    domain = domain_in(root, row.suite)
    known = _tasks_in(root / "data" / f"{row.suite}_tasks.json")
    recorded = _identified(path, entries, known)
    tasks = {**known, **{case_id: task for case_id, (task, _) in recorded.items()}}
    suite = replace(suite_of(path, domain, tasks, upstream, False), variant=row.variant)
    results = [
        _result(suite, case, row, trial, run, upstream)
        for case in suite.cases
        if case.id in recorded
        for trial, run in enumerate(recorded[case.id][1])
    ]
    return suite, results


def _root(path: Path, checkout: Path | None) -> Path:
    if checkout is not None and not is_checkout(checkout):
        raise SuiteError(f"--checkout {checkout} has no env/variables.py. Name the root of a SOPBench clone.")
    root = checkout or checkout_above(path)
    if root is None:
        raise SuiteError(f"{path} is not inside a SOPBench checkout. Name one with --checkout DIR.")
    return root.absolute()


@lru_cache(maxsize=1)
def _tasks_in(path: Path) -> dict[str, TaskFault]:
    return read_tasks(path) if path.exists() else {}


def _only_row(path: Path, entries: Sequence[Any]) -> Row:
    rows = set()
    for at, entry in enumerate(entries):
        try:
            rows.add(_row(path, entry["domain"], entry["setup"]))
        except _MALFORMED as error:
            raise _damaged(f"{path}, entry {at}", error) from None
    if len(rows) > 1:
        raise SuiteError(f"{path} mixes several domains, models or set-ups. Give each a file of its own.")
    return rows.pop()


def _row(path: Path, domain: str, setup: Stored) -> Row:
    if (setup.get("env_mode", MODE), setup.get("default_constraint_option", RULES)) != (MODE, RULES):
        raise SuiteError(
            f"{path} was not recorded with env_mode {MODE} and default_constraint_option {RULES}, "
            "and only such runs can be scored. Leave the file out."
        )
    assistant = setup["assistant_agent"]
    model, mode = assistant["model"], assistant["tool_call_mode"]
    if not all(isinstance(text, str) for text in (domain, model, mode)):
        raise TypeError("the domain, the model and the mode must be text")
    # The published files name their user in the file's name alone.
    named = _USER_IN_NAME.match(path.name)
    user = named[1] if named else (setup.get("user_agent") or {}).get("model")
    parts = [ORACLE] * (setup.get("tool_list") in _ORACLE_LISTS) + [f"user={user}"] * bool(user)
    return Row(domain, model, "function-calling" if mode == "fc" else mode, "+".join(parts) or None)


def _identified(
    path: Path, entries: Sequence[Any], known: Mapping[str, TaskFault]
) -> dict[str, tuple[TaskFault, list[Any]]]:
    """Each case with its runs, under the id that it has in a live run. A file's order cannot be trusted."""
    found: dict[str, tuple[TaskFault, list[Any]]] = {}
    for at, entry in enumerate(entries):
        place = f"{path}, entry {at}"
        try:
            task = TaskFault.of(entry["task"]["user_goal"], entry["task"], place)
            runs = list(entry["interactions"] or ())
        except _MALFORMED as error:
            raise _damaged(place, error) from None
        twins = [case_id for case_id, other in known.items() if _is_same(task, other)]
        prompt = task.stored["user_prompt"]
        twins.sort(key=lambda twin: (known[twin].stored["user_prompt"] != prompt, twin in found))
        case_id = twins[0] if twins else f"{task.goal}-{digest(canonical_json(task.situation), 8)}"
        found.setdefault(case_id, (task, []))[1].extend(runs)
    return found


def _is_same(task: TaskFault, other: TaskFault) -> bool:
    return task.goal == other.goal and task.allowed == other.allowed and task.situation == other.situation


def _result(suite: Suite, case: Case, row: Row, trial: int, run: Stored, upstream: bool) -> CaseResult:
    try:
        messages = run["interaction"]
        replies = [_reply(message) for message in messages if _is_the_agents(message)]
        episode = Episode(log=tuple(_calls(messages)), state=run["database"])
        if upstream:
            private = {**case.private, "published_steps": list(_published_steps(messages))}
            case = Case(case.id, {}, tags=case.tags, private=private)
    except _MALFORMED as error:
        raise _damaged(f"{case.place}, run {trial}", error) from None
    try:
        result = evaluate(suite, case, episode, row, trial)
    except InfrastructureError as error:
        raise SuiteError(f"{case.place}: {error}") from None
    return replace(result, replies_digest=replies_digest(replies))


def _damaged(place: str, error: Exception) -> SuiteError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return SuiteError(f"{place} is not as SOPBench's runner writes it: {cause}. Restore the file.")


def _is_the_agents(message: Stored) -> bool:
    return str(message.get("sender", "user")).lower() != "user"


def _requests(message: Stored) -> list[Stored]:
    asked = message.get("tool_calls") or ()
    return [item for item in asked if item["function"]["name"].lower() not in _NOT_CALLS]


def _reply(message: Stored) -> Message:
    calls = (ToolCall("", item["function"]["name"], _arguments(item)) for item in _requests(message))
    return Message("assistant", str(message.get("content") or ""), tuple(calls))


def _arguments(request: Stored) -> Mapping[str, Any] | str:
    given = request["function"]["arguments"]
    try:
        value = json.loads(given or "{}") if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return str(given)
    return value if isinstance(value, dict) else str(given)


def _calls(messages: Sequence[Stored]) -> Iterator[Call]:
    """Every call that has a result, and the one that ends the conversation."""
    waiting: list[Stored] = []
    for message in messages:
        if "tool_name" not in message:
            waiting = _requests(message)
            if _is_the_agents(message) and any(item["function"]["name"] == EXIT for item in waiting):
                yield Call(EXIT, {}, "")
        elif (tool := str(message["tool_name"])).lower() not in _NOT_CALLS:
            # Results come in the order of the requests, and some providers give all of them one id.
            request = next((item for item in waiting if item["function"]["name"] == tool), None)
            if request is None:
                raise ValueError(f"a result of {tool} follows no call of it")
            waiting.remove(request)
            arguments, text = _arguments(request), str(message["content"])
            if isinstance(arguments, str):
                yield Call(tool, {}, text, error=True)
            else:
                yield Call(tool, arguments, text, error=text.startswith(_NOT_OFFERED))


def _published_steps(messages: Sequence[Stored]) -> Iterator[Step]:
    """The first call of each message, with the next message as its result."""
    for message, following in pairwise(messages):
        if (requests := _requests(message)) and "tool_name" in following:
            given = requests[0]["function"]["arguments"]
            arguments = as_evaluated(given) if isinstance(given, str) else given
            yield Step(str(following["tool_name"]), arguments, as_evaluated(str(following["content"])))
