import csv
import json
import socket

import pytest
from support.loopback import Fault
from support.project import MODEL, careful, order_of

from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.gates.calibration import Agreement
from pytest_sopbench.plugin.manifest import result_from_json, result_to_json

JUDGE = "--sop-judge-model=claude-haiku-4-5"
REPLAY = "--sop-record=none"
POLITE = '[[rules]]\nname = "polite"\njudge = "Be polite."\n'
BRIEF = '[[rules]]\njudge = "Be brief."\n'


def verdict(word, quote=""):
    return json.dumps({"verdict": word, "quote": quote, "reason": f"it is a {word}"})


def fair(request):
    return verdict("fail", "Go away") if "Go away" in request.user else verdict("pass")


class Desk:
    """The orders suite, with scripted replies for the agent and for the judge."""

    def __init__(self, project):
        self.project, self.judge, self.words = project, fair, {}
        project.server.script = self._answer

    def _answer(self, request):
        if "haiku" in request.model:
            return self.judge(request)
        reply = careful(request)
        return f"{self.words.get(order_of(request), 'Hello.')} {reply}" if request.results else reply

    def run(self, *args):
        before = len(self.project.server.requests)
        result = self.project.run(MODEL, JUDGE, *args)
        result.asked = [
            request for request in self.project.server.requests[before:] if "haiku" in request.model
        ]
        return result


@pytest.fixture
def desk(project):
    project.suite(cases=2, toml=POLITE)
    return Desk(project)


def test_a_verdict_is_recorded_costed_apart_and_replayed(desk):
    desk.words = {"A2": "Go away."}
    live = desk.run()
    assert live.statuses == {"A1": "passed", "A2": "wrong"}
    assert live.reasons["A2"] == 'rule polite: the judge says: it is a fail ("Go away")'
    assert live.report["summary"][0]["calls"] == 4
    assert live.report["summary"][0]["judge_usage"]["calls"] == 2
    assert live.report["summary"][0]["floor"] == 0.5
    assert "orders, judge" in live.text
    assert "The judge will give up to 2 verdicts" in live.text
    assert "The judged rule polite is not calibrated" in live.text
    replayed = desk.run(REPLAY)
    assert replayed.calls == 0
    assert replayed.report == live.report


def test_only_what_changed_is_paid_for_and_prune_removes_the_rest(desk, project):
    project.suite(cases=2, toml=POLITE + BRIEF)
    assert len(desk.run().asked) == 4
    project.edit("orders/suite.toml", "Be brief.", "Be short.")
    assert set(desk.run(REPLAY).statuses.values()) == {"stale"}
    edited = desk.run()
    assert ["Be short." in request.user for request in edited.asked] == [True, True]
    assert edited.calls == 2
    assert "up to 2 verdicts, for about $" in edited.text
    desk.words = {"A2": "Good day."}
    again = desk.run("--sop-record=all", "--sop-temperature=0.5")
    assert [order_of(request) for request in again.asked] == ["A2", "A2"]
    project.edit("orders/cases.csv", "A2,500,escalate\n", "")
    project.sopbench("prune", "orders", "--yes")
    assert [path.name for path in project.cassettes()] == ["A1.json"] * 3
    assert desk.run(REPLAY, "--sop-temperature=0.5").statuses == {"A1": "passed"}


def test_each_trial_is_judged_and_off_stores_nothing(desk, project):
    assert len(desk.run("--sop-record=off", "--sop-repeat=2", "--sop-concurrency=4").asked) == 4
    assert project.stored() == {}


def test_the_judges_usage_crosses_processes():
    result = CaseResult("orders", None, "agent", None, "A1", 0, "passed", judge_usage=Usage(2, cost=0.5))
    assert result_from_json(result_to_json(result)).judge_usage == result.judge_usage


def test_an_invented_quote_is_asked_for_once_more(desk):
    desk.judge = lambda request: verdict("fail") if request.turn else verdict("pass", "Dear customer")
    result = desk.run()
    assert result.statuses["A1"] == "wrong"
    assert len(result.asked) == 4


def test_two_void_replies_are_an_error_until_a_live_run_asks_again(desk):
    desk.judge = lambda request: "Looks fine."
    live = desk.run()
    assert set(live.statuses.values()) == {"error"}
    assert live.report["summary"][0]["judge_usage"]["calls"] == 4
    assert desk.run(REPLAY).reasons == live.reasons
    desk.judge = fair
    assert desk.run().ret == 0


def test_a_transcript_too_long_for_the_judge_is_not_the_agents_miss(desk):
    desk.judge = lambda request: Fault(400, "prompt is too long: 300000 tokens > 200000 maximum")
    assert set(desk.run().statuses.values()) == {"error"}


def test_with_no_judge_nothing_is_paid_for(desk, project):
    result = project.run(MODEL)
    assert result.reasons["A1"] == "the suite asks a judge, and none is named. Add --sop-judge-model=NAME."
    assert result.calls == 0


def test_check_asks_no_judge(desk, project):
    status, text = project.sopbench("check", "orders")
    assert status == 0
    assert "the judge rules were not tried" in text


def test_the_judge_spends_from_the_budget(desk):
    result = desk.run(
        "--sop-price=claude-sonnet-4-6=0,0", "--sop-price=claude-haiku-4-5=1e6,0", "--sop-budget=1"
    )
    assert result.statuses == {"A1": "passed", "A2": "error"}


def test_a_redacted_quote_is_not_stored_and_still_replays(desk, project):
    desk.words = {"A1": "Card:\n4111111111111111"}
    desk.judge = lambda request: verdict("fail", "4111111111111111" if "Card" in request.user else "")
    redact = r"--sop-redact=\b\d{16}\b"
    # An agent can repeat in replay only what its requests held.
    project.edit("orders/sop.md", "1. Look", "The card is 4111111111111111.\n\n1. Look")
    live = desk.run(redact)
    assert live.reasons["A1"].endswith('("[redacted]")')
    assert b"4111111111111111" not in b"".join(project.stored().values())
    assert desk.run(redact, REPLAY).reasons == live.reasons


@pytest.mark.parametrize(("more", "rule"), [("", None), ('never_says = "Hello"\n', "same_replies")])
def test_a_miss_is_certain_only_if_it_does_not_rest_on_a_new_verdict(desk, project, more, rule):
    project.suite(cases=6, toml=POLITE)
    desk.run("--sop-json=base.json")
    project.edit("orders/suite.toml", 'judge = "Be polite."\n', f'judge = "Be kind."\n{more}')
    desk.judge = lambda request: verdict("fail" if order_of(request) == "A1" else "pass")
    assert desk.run("--sop-baseline=base.json").report["comparison"][0]["rule"] == rule


CHECKS = """
def asserted(case, episode):
    assert episode.judge("Be polite.")

def returned(case, episode):
    return episode.judge("Be polite.")

def swallowing(case, episode):
    try:
        episode.judge("Be brief.")
    except BaseException:
        pass
"""


def test_python_checks_share_the_recorded_judge(desk, project):
    project.suite(cases=2, toml='checks = "checks.py"')
    project.write("orders/checks.py", CHECKS)
    desk.words = {"A2": "Go away."}
    live = desk.run()
    assert [result.get("failed_checks") for result in live.report["results"]] == [
        None,
        ["asserted", "returned"],
    ]
    assert len(live.asked) == 4
    project.sopbench("prune", "orders", "--yes")
    assert desk.run(REPLAY).report == live.report
    project.edit("orders/checks.py", "Be brief.", "Be short.")
    assert set(desk.run(REPLAY).statuses.values()) == {"stale"}


def test_a_replay_bars_a_checks_own_connection(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        project.suite(cases=1, toml='checks = "checks.py"')
        project.write(
            "orders/checks.py",
            f"""
            import socket

            def calls_out(case, episode):
                try:
                    socket.create_connection({address!r}).close()
                except BaseException:
                    pass
            """,
        )
        replay = "--sop-agent=reference", REPLAY
        assert "a check opened a connection to 127.0.0.1" in project.run(*replay).reasons["A1"]
        assert project.run(*replay, f"--sop-unrecorded-host=127.0.0.1:{address[1]}").ret == 0
        assert project.run("--sop-agent=reference").ret == 0
    assert "connect" not in vars(socket.socket)


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_sheet(path, rows, encoding="utf-8", delimiter=","):
    if path.suffix == ".xlsx":
        from openpyxl import Workbook

        book = Workbook()
        for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
            book.active.append(row)
        book.save(path)
        return
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def test_calibration_from_the_sheet_to_the_report(desk, project):
    project.suite(cases=["A1", "A2", "A3", "=A4"], toml=POLITE)
    desk.words = {"A1": 'Caf\u00e9; "so", yes.', "A2": "Go away.", "A3": "Pfft."}
    desk.run()
    assert project.sopbench("calibrate", "orders", "labels.csv")[0] == 0
    rows = read_sheet(project.path / "labels.csv")
    assert {row["case"] for row in rows} == {"A1", "A2", "A3", "'=A4"}
    assert "it is a" not in str(rows)
    assert "holds no label" in project.sopbench("calibrate", "orders", "labels.csv")[1]

    rows = [row | {"label": " Fail" if row["case"] in ("A2", "A3") else "PASS"} for row in rows]
    for name, *form in [("a.csv", "cp1252", ";"), ("b.csv", "utf-16", "\t"), ("c.xlsx",)]:
        save_sheet(project.path / name, rows, *form)
        text = project.sopbench("calibrate", "orders", name)[1]
        assert "failures caught  1 of 2, 50.0% (95% interval 9.5 - 90.5)" in text
        assert "passes kept      2 of 2" in text
        assert "Cohen's kappa    0.50" in text
        assert "labelled fail, judged pass: it is a pass" in text
    assert "polite is calibrated: the judge caught 1 of 2 labelled failures" in desk.run(REPLAY).text
    assert "polite is not calibrated" in desk.run(REPLAY, "--sop-judge-model=claude-opus-4-1").text

    project.edit("orders/suite.toml", "Be polite.", "Be kind.")
    assert "polite is not calibrated" in desk.run().text
    assert "another wording" in project.sopbench("calibrate", "orders", "a.csv")[1]
    save_sheet(project.path / "bad.csv", [rows[0] | {"label": "maybe"}])
    assert "line 2: the label 'maybe' is unknown" in project.sopbench("calibrate", "orders", "bad.csv")[1]


@pytest.mark.parametrize(
    ("counts", "kappa"),
    [((20, 5, 15, 10), 0.4), ((0, 5, 5, 0), 0.0), ((0, 5, 0, 5), -1.0), ((0, 0, 9, 0), None)],
)
def test_kappa(counts, kappa):
    assert Agreement(*counts).kappa == kappa


def test_no_judge_is_asked_about_calls_that_were_out_of_sight(project, server):
    project.suite(cases=1, toml='agent_tools = ["refund"]\n[[rules]]\njudge = "It refunds nothing."\n')
    project.write("mine.py", "def agent(task): return '<decision>approve</decision>'")
    server.script = fair
    result = project.run("--sop-agent=mine:agent", JUDGE)
    assert result.statuses == {"A1": "error"}
    assert "refund may have run unseen" in result.reasons["A1"]
    assert result.calls == 0
