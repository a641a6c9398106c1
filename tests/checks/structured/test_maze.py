import json
import os
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest
from support.maze import instance, written

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.loaders.maze import is_reply_file, load_maze, score_replies
from pytest_sopbench.runner.play import run_offline


def score(tmp_path, reply, target, ignored, upstream):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    path = written(tmp_path / "a.json", instance(target, model_response=text, ignored=ignored))
    return score_replies(path, upstream)[1][0].score


@pytest.mark.parametrize(
    ("reply", "target", "published", "corrected"),
    [
        (" Back  DOOR", "back door", 1, 1),
        (["Door"], ["door"], 0.2, 1),
        (3.0, 3, 1, 1),
        ([3.0], [3], 0.2, 1),
        (False, 0, 1, 0.2),
        ("3", 3, 0.2, 0.2),
        (["2.1"], ["2.10"], 0.2, 0.2),
        ([[4, 3], [5]], [[5], [3, 4]], 1, 1),
        ([3, 3, 4], [3, 4, 4], 1, 0.2),
        ([3, 3], [3], 0.2, 0.2),
        ({"n": 3, "more": 4}, {"n": 3}, 1, 1),
        ({}, {"n": None}, 0.2, 0.2),
        ([{"n": 3, "more": 4}], [{"n": 3}], 0.2, 1),
        ([{"why": 3}], [{"why": 4}], 1, 1),
        ([{"n": {"why": 3}}], [{"n": {"why": 4}}], 0.2, 1),
        ({"7.why": 3}, {"7.why": 4}, 1, 0.2),
    ],
)
def test_comparison(tmp_path, reply, target, published, corrected):
    scores = [score(tmp_path, {"v": reply}, {"v": target}, ["why"], upstream) for upstream in (True, False)]
    assert scores == [published, corrected]


@pytest.mark.parametrize(
    ("reply", "published", "corrected"),
    [
        ("好的：\n```json\n{'v': 3,}\n```", 1, 1),
        ('{"v": 3', 1, 0),
        ('{"v": 4} {"v": 3}', 1, 0),
        ('See [1]. {"v": 3}', 0, 1),
        ("three", 0, 0),
        ("", 0, 0),
    ],
)
def test_extraction(tmp_path, reply, published, corrected):
    assert [score(tmp_path, reply, {"v": 3}, None, upstream) for upstream in (True, False)] == [
        published,
        corrected,
    ]


def test_the_prompt_is_the_input_alone(tmp_path):
    suite = load_maze(written(tmp_path / "a.json", instance({"v": 1}, input=" 请回答\r\n\n")))
    tasks = []
    run_offline(suite, suite.cases[0], tasks.append)
    assert tasks[0].sop == ""
    assert tasks[0].prompt == " 请回答\r\n\n"
    assert tasks[0].tools.specs == []


def test_an_older_copy_gets_a_name_of_its_own(tmp_path):
    paths = [
        tmp_path / "raw_data" / "稿⭐借书 规则3.json",
        tmp_path / "replies" / "稿⭐借书 规则3.json",
        tmp_path / "replies" / "稿⭐ 借书 规则3.json",
    ]
    for path in paths:
        written(path, instance({"v": 1}))
    raw, answered, older = (load_maze(path).name for path in paths)
    assert raw == answered == "借书-规则3"
    assert older.startswith("借书-规则3~")


@pytest.mark.parametrize(
    ("name", "key", "shape"),
    [("BFS借书", "step", "wide"), ("DFS借书", "v", "deep"), ("借书", "step", "deep"), ("PDFS", "v", "wide")],
)
def test_the_shape_is_inferred(tmp_path, name, key, shape):
    path = written(tmp_path / f"{name}.json", instance({key: 1}, json_schema={"properties": {key: {}}}))
    assert load_maze(path).cases[0].tags["inferred_shape"].startswith(shape)


def test_notes_name_the_scoring_and_the_broken_keys(tmp_path):
    schema = {"properties": {"v": {"enum": [1]}}}
    path = written(tmp_path / "a.json", *(instance({"v": v}, json_schema=schema) for v in (1, 2)))
    scoring, keys = load_maze(path, upstream=True).notes
    assert scoring.startswith("Scored with upstream scoring")
    assert keys == "Answer keys that break their own schema: 001 at $.v."
    assert "corrected" in load_maze(path).notes[0]


def test_cases_that_differ_only_in_ignored_keys_share_the_floor(tmp_path):
    targets = [{"v": 1, "why": "a"}, {"v": 1, "why": "b"}, {"v": 2, "why": "a"}]
    suite = load_maze(written(tmp_path / "a.json", *(instance(each, ["why"]) for each in targets)))
    first, second, third = map(suite.constant, suite.cases)
    assert first == second != third


def test_an_instance_without_a_reply_is_an_error_and_stays_in_the_results(tmp_path):
    instances = [*(instance({"v": 1}, model_response=r) for r in ('{"v": 1}', None)), instance({"v": 1})]
    _, results = score_replies(written(tmp_path / "a.json", *instances), False)
    assert [(each.model, each.status) for each in results] == [
        ("unstated", status) for status in ("passed", "incomplete", "error")
    ]
    assert "" != results[0].replies_digest != results[1].replies_digest
    assert is_reply_file(instances)
    assert not any(map(is_reply_file, (instances[2:], [], [3], {"model_response": ""})))


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (instance("text"), 'index 1: "target" must be an object'),
        (instance({"v": 1}, input=""), 'index 1: "input" must be the prompt'),
        (instance({"v": 1}, "why"), "index 1: .* is no list of names"),
        (
            instance({"v": 1}, json_schema={"type": 3}, model_response="{}"),
            r"index 1, json_schema, at \$.type",
        ),
    ],
)
def test_a_broken_instance_is_named(tmp_path, broken, message):
    with pytest.raises(SuiteError, match=message):
        score_replies(written(tmp_path / "a.json", instance({"v": 1}), broken), False)


@pytest.mark.skipif("SOPBENCH_MAZE_CHECKOUT" not in os.environ, reason="set SOPBENCH_MAZE_CHECKOUT")
def test_the_recorded_replies_get_the_published_scorers_totals():
    checkout = Path(os.environ["SOPBENCH_MAZE_CHECKOUT"])
    scored = [score_replies(path, True) for path in (checkout / "data_with_model_response").glob("*.json")]
    assert len({suite.name for suite, _ in scored}) == 24
    assert Counter(each.score for _, results in scored for each in results) == {1: 87, 0.2: 330, 0: 3}
    current = {load_maze(path).name for path in (checkout / "raw_data").glob("*.json")}
    scores = [each.score for suite, results in scored if suite.name in current for each in results]
    assert len(scores) == 400
    assert fmean(scores) == pytest.approx(0.3725)
