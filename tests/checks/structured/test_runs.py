import json
import re

import pytest
from support.loopback import Reply
from support.maze import instance, written
from support.project import MODEL


def scores(result):
    return {each["case"]: each["score"] for each in result.report["results"]}


def test_a_structured_suite_is_scored_and_its_misses_sorted(project):
    project.write(
        "desk/suite.toml",
        """
        id = "id"
        inputs = ["id"]
        outputs = ["queue", "minutes"]
        twin = "twin"
        [output_schema.properties]
        queue = {enum = ["sales", "support"]}
        minutes = {type = "integer"}
        """,
    )
    project.write("desk/sop.md", "1. Choose a queue.")
    rows = ["plain,sales,5,", "noisy,sales,5,plain", "late,sales,5,", "lost,sales,5,", "cut,sales,5,"]
    project.write("desk/cases.csv", "\n".join(["id,queue,minutes,twin", *rows]))
    right, astray = '{"queue": "sales", "minutes": 5}', '{"queue": "support", "minutes": 5}'
    replies = {
        "plain": right,
        "noisy": astray,
        "late": right.replace("5", "6"),
        "lost": astray,
        "cut": Reply(right, stop="cut_off"),
    }
    project.server.script = lambda request: replies[re.match(r"id: (\w+)", request.user)[1]]
    result = project.run("desk", MODEL)
    assert scores(result) == {"plain": 1, "noisy": 0.2, "late": 0.2, "lost": 0.2, "cut": 0}
    assert '"enum":["sales","support"]' in project.server.requests[0].user
    result.stdout.re_match_lines([r"suite +misses +route blindness", r"desk +4 +1 +1 +1 +1$"])


@pytest.mark.parametrize("agent", ["function-calling", "react"])
def test_a_maze_folder_is_run_unchanged_and_replayed_under_either_scoring(project, agent):
    prompts = ["第一题\n ", "第二题"]
    written(
        project.path / "raw_data" / "稿⭐ 借书2.json", *(instance({"v": ["a"]}, input=p) for p in prompts)
    )
    project.server.script = lambda request: json.dumps({"v": ["A" if request.user == prompts[0] else "a"]})
    live = project.run("raw_data", MODEL, f"--sop-agent={agent}", "--sop-scoring=upstream")
    assert [(each.system, each.texts) for each in project.server.requests] == [("", [p]) for p in prompts]
    assert scores(live) == {"000": 0.2, "001": 1}
    assert "借书2: Scored with upstream scoring" in live.text
    replayed = project.run("raw_data", MODEL, f"--sop-agent={agent}")
    assert scores(replayed) == {"000": 1, "001": 1}
    assert replayed.calls == 0
    assert replayed.ret == 0
