import argparse
import json

import pytest
from support.gym import BADGE, DEBT, LOGIN, RENEWAL, RENT, database, entry, trajectory, turn, write_checkout

from pytest_sopbench.cli.commands import score
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.results import Row
from pytest_sopbench.reports.json_file import read_report

SIGNS_IN, ASKS, RENTS = turn((LOGIN, "True")), turn((DEBT, "0")), turn((RENT, "True"))
RENTED = database(locker="large")
GOOD = trajectory(SIGNS_IN, ASKS, RENTS, final=RENTED)
HASTY = trajectory(SIGNS_IN, RENTS, final=RENTED)


@pytest.fixture
def output(tmp_path):
    write_checkout(tmp_path / "clone")
    (tmp_path / "clone" / "output").mkdir()
    return tmp_path / "clone" / "output"


def written(path, content):
    path.write_text(json.dumps(content))
    return path


def scored(*arguments):
    parser, report = argparse.ArgumentParser(), arguments[0].parent / "report.json"
    score.add_arguments(parser)
    assert score.run(parser.parse_args(["--json", str(report), *map(str, arguments)])) == 0
    return read_report(report)


def test_runs_become_trials_under_the_ids_of_a_live_run(output, capsys):
    entries = [
        entry("rent_locker-1", trajectory(final=database(90))),
        entry("rent_locker-0", GOOD, HASTY, GOOD),
    ]
    path = written(output / "a.json", entries)
    run = scored(path)
    assert [(each.case, each.trial, each.status) for each in run.results] == [
        ("rent_locker-0", 0, "passed"),
        ("rent_locker-0", 1, "wrong"),
        ("rent_locker-0", 2, "passed"),
        ("rent_locker-1", 0, "passed"),
    ]
    first, second, third, _ = run.results
    assert [(call["tool"], call["arguments"]) for call in first.calls] == [LOGIN, DEBT, RENT]
    assert first.replies_digest == third.replies_digest != second.replies_digest
    assert run.rows[Row("gym", "scripted-a", "function-calling")].partial
    assert "corrected scoring" in run.suites["gym"].notes[0]
    assert "scripted-a" in capsys.readouterr().out
    assert json.loads(path.read_text()) == entries


@pytest.mark.parametrize(
    ("case", "run", "corrected", "upstream"),
    [
        (
            "rent_locker-0",
            trajectory(turn((LOGIN, "True"), (DEBT, "0")), RENTS, final=RENTED),
            "passed",
            "wrong",
        ),
        (
            "rent_locker-0",
            trajectory(SIGNS_IN, turn((DEBT, "(True, 0)")), RENTS, final=RENTED),
            "passed",
            "passed",
        ),
        (
            "rent_locker-0",
            trajectory(turn((("N/A", {}), "?"))[:1], SIGNS_IN, ASKS, RENTS, final=RENTED),
            "passed",
            "passed",
        ),
        ("rent_locker-0", trajectory(SIGNS_IN, turn((DEBT, "7")), RENTS, final=RENTED), "wrong", "wrong"),
        ("rent_locker-0", trajectory(SIGNS_IN, ASKS, RENTS), "wrong", "wrong"),
        ("get_renewal_date-0", trajectory(SIGNS_IN, turn((RENEWAL, "2031-11-23"))), "passed", "wrong"),
        (
            "get_renewal_date-0",
            trajectory(SIGNS_IN, turn((RENEWAL, "(True, '2031-11-23')"))),
            "passed",
            "passed",
        ),
        (
            "issue_badge-0",
            trajectory(SIGNS_IN, turn((BADGE, "(True, 'x')")), final=database(badge="x")),
            "passed",
            "wrong",
        ),
    ],
    ids=["parallel", "older form", "no call", "other result", "other state", "value", "older value", "hash"],
)
def test_each_scoring(output, case, run, corrected, upstream):
    path = written(output / "a.json", [entry(case, run)])
    assert [scored(path, *more).results[0].status for more in ([], ["--scoring=upstream"])] == [
        corrected,
        upstream,
    ]


@pytest.mark.parametrize("scoring", ["corrected", "upstream"])
def test_nothing_in_a_file_is_run_as_code(output, scoring):
    marker = output / "ran"
    code = f"open({str(marker)!r}, 'w')"
    changed = entry("rent_locker-0", trajectory(turn((DEBT, code)), RENTS, turn((RENT, "True"))))
    changed["interactions"][0]["interaction"][-2]["tool_calls"][0]["function"]["arguments"] = code
    changed["task"]["constraints"] = ["single", "low_debt", {"username": f"value {code}"}]
    (result,) = scored(written(output / "a.json", [changed]), f"--scoring={scoring}").results
    assert result.status == "wrong"
    assert not marker.exists()
    assert result.case not in ("rent_locker-0", "rent_locker-1", "rent_locker-2")


def test_each_set_up_is_a_row(output):
    files = [
        written(output / "a.json", [entry("rent_locker-0", GOOD, mode="react", tools="test")]),
        written(output / "usr_adv-ast_b.json", [entry("rent_locker-0", GOOD, model="scripted-b")]),
    ]
    assert list(scored(*files, files[0]).by_row) == [
        Row("gym", "scripted-a", "react", "oracle-tools"),
        Row("gym", "scripted-b", "function-calling", "user=adv"),
    ]


def test_files_without_runs_are_said_and_skipped(output, capsys):
    contents = {"a": [], "b": None, "c": [entry("rent_locker-0")], "d": [entry("rent_locker-0", GOOD)]}
    files = [written(output / f"{name}.json", content) for name, content in contents.items()]
    assert len(scored(*files).results) == 1
    assert [line.split()[1] for line in capsys.readouterr().err.splitlines()] == [
        f"{path}:" for path in files[:3]
    ]
    with pytest.raises(SopError, match="nothing to score"):
        scored(*files[:3])


def test_a_file_outside_the_checkout(output, tmp_path):
    path = written(tmp_path / "a.json", [entry("rent_locker-0", GOOD)])
    with pytest.raises(SopError, match="--checkout DIR"):
        scored(path)
    with pytest.raises(SopError, match="has no env"):
        scored(path, "--checkout", output)
    assert scored(path, "--checkout", output.parent).results[0].status == "passed"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"a": 1}, "holds neither"),
        ([entry("rent_locker-0", GOOD), 3], "entry 1 is not as"),
        ([entry("rent_locker-0", {"interaction": []})], "entry 0, run 0.*'database' is missing"),
        ([entry("rent_locker-0", trajectory(ASKS[1:]))], "follows no call"),
        ([entry("rent_locker-0", GOOD), entry("rent_locker-1", GOOD, model="other")], "mixes several"),
        ([{**entry("rent_locker-0", GOOD), "setup": {"env_mode": "program"}}], "only such runs"),
    ],
)
def test_a_broken_file_is_named(output, content, message):
    with pytest.raises(SopError, match=rf"a\.json.*{message}"):
        scored(written(output / "a.json", content))


def test_nothing_is_overwritten_or_counted_twice(output):
    first, second = (written(output / name, [entry("rent_locker-0", GOOD)]) for name in ("a.json", "b.json"))
    with pytest.raises(SopError, match="same suite, model and set-up"):
        scored(first, second)
    with pytest.raises(SopError, match="would overwrite"):
        scored(first, "--json", first)


def test_maze_replies_are_known_by_their_content(tmp_path):
    instance = {"input": "Pick.", "target": {"pick": "a"}, "json_schema": {"type": "object"}}
    replies = [{**instance, "model_response": json.dumps({"pick": pick})} for pick in "ab"]
    assert [each.status for each in scored(written(tmp_path / "a.json", replies)).results] == [
        "passed",
        "wrong",
    ]
