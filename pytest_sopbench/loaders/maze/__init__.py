"""SOP-Maze: one JSON file to a scenario, read from the user's own checkout."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.core.json_data import canonical_json
from pytest_sopbench.core.messages import Message
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.loaders.maze.scenarios import SHAPE_TAG, Notes, inferred_shape, suite_name
from pytest_sopbench.loaders.maze.scoring import MazeCheck, UpstreamCheck

__all__ = ["is_reply_file", "load_maze", "score_replies"]

_IGNORED, _REPLY = "no_required_eval_acc_keys", "model_response"
_FIELDS = (("input", str, "the prompt"), ("target", dict, "an object"), ("json_schema", dict, "an object"))
_MODEL, _AGENT = "unstated", "recorded"

Instance = Mapping[str, Any]


def load_maze(path: Path, *, upstream: bool = False) -> Suite:
    """Load one file of ``raw_data``. Each prompt is sent as it is, as the only message."""
    return _suite(path, _instances(path), upstream)


def is_reply_file(data: object) -> bool:
    """Whether parsed JSON is a SOP-Maze file with a model's replies added."""
    items = data if isinstance(data, list) else ()
    return any(isinstance(item, dict) and _REPLY in item and "json_schema" in item for item in items)


def score_replies(path: Path, upstream: bool) -> tuple[Suite, list[CaseResult]]:
    """Score the replies that a file holds. An instance without one is an error, and is not dropped."""
    instances = _instances(path)
    suite = _suite(path, instances, upstream)
    results = [_scored(suite, case, each) for case, each in zip(suite.cases, instances, strict=True)]
    return replace(suite, notes=tuple(suite.notes)), results


def _scored(suite: Suite, case: Case, instance: Instance) -> CaseResult:
    from pytest_sopbench.llm.transcripts import replies_digest
    from pytest_sopbench.runner.play import run_offline

    if _REPLY not in instance:
        reason = f"{suite.path}: an instance has no {_REPLY}. Add the model's reply, or remove the instance."
        return CaseResult(suite.name, _MODEL, _AGENT, None, case.id, 0, "error", 0.0, reason, tags=case.tags)
    reply = instance[_REPLY]
    try:
        _, result = run_offline(suite, case, lambda task: reply, _AGENT)
    except InfrastructureError as error:
        raise SuiteError(str(error)) from None
    said = Message("assistant", reply if isinstance(reply, str) else canonical_json(reply))
    return replace(result, model=_MODEL, replies_digest=replies_digest([said]))


def _instances(path: Path) -> list[Instance]:
    data = read_json(path)
    if not isinstance(data, list) or not data:
        raise SuiteError(f"{path} is not a SOP-Maze file, which is a list of instances. Restore or move it.")
    for index, instance in enumerate(data):
        for key, kind, wanted in _FIELDS:
            if not isinstance(instance, dict) or not isinstance(instance.get(key), kind) or not instance[key]:
                fix = "Restore or move the file."
                raise SuiteError(f'{path}, index {index}: "{key}" must be {wanted}. {fix}')
        ignored = instance.get(_IGNORED) or []
        if not isinstance(ignored, list) or not all(isinstance(name, str) for name in ignored):
            raise SuiteError(f'{path}, index {index}: "{_IGNORED}" is no list of names. Write one, or null.')
    return data


def _suite(path: Path, instances: Sequence[Instance], upstream: bool) -> Suite:
    kind = UpstreamCheck if upstream else MazeCheck
    cases, checks = [], {}
    # Instances with equal schemas share a validator.
    schemas: dict[str, OutputSchema] = {}
    for index, instance in enumerate(instances):
        case_id, prompt, place = f"{index:03}", instance["input"], f"index {index}"
        tags = {SHAPE_TAG: inferred_shape(path, instance["json_schema"])}
        case = Case(case_id, {"input": prompt}, instance["target"], tags=tags, message=prompt, place=place)
        cases.append(case)
        schema = OutputSchema(instance["json_schema"], f"{path}, {place}, json_schema")
        schema = schemas.setdefault(canonical_json(schema.document), schema)
        checks[case_id] = kind(schema=schema, ignored=tuple(instance.get(_IGNORED) or ()))

    def answer(case: Case, episode: Episode) -> Verdict:
        return checks[case.id](case, episode)

    return Suite(
        name=suite_name(path),
        path=path,
        sop="",
        cases=tuple(cases),
        outputs=tuple(dict.fromkeys(key for case in cases for key in case.expected)),
        checks=(answer,),
        instruction="",
        constant=lambda case: checks[case.id].label(case),
        sop_name=path.name,
        shares_folder=True,
        scoring="upstream" if upstream else "",
        notes=Notes(upstream, [(case, checks[case.id].schema) for case in cases]),
    )
