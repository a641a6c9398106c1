import gzip
import json
import os
import re
from pathlib import Path

import pytest
from support.logs import RULES, SAMPLES, called, refund, said, user

GOOD = {"id": "good", "messages": refund()}
BAD = {"id": "bad", "messages": refund("B2", look_up=False)}
NEEDS_A_COLUMN = (
    '[[rules]]\nname = "gold"\ncall = "issue_refund"\nforbidden = true\nwhen = { tier = "basic" }\n'
)


def week(passes, misses):
    return [refund()] * passes + [refund(look_up=False)] * misses


def test_each_rule_is_held_to_each_conversation(audit, project):
    unasked = {"id": "unasked", "messages": refund(answer="No")[:-1]}
    done = audit([GOOD, BAD, unasked], "--html", "page.html")
    assert done.status == 1
    assert done.statuses == {"good": "passed", "bad": "wrong", "unasked": "wrong"}
    assert done.results["bad"]["failed_checks"] == ["look-up"]
    assert done.results["unasked"]["failed_checks"] == ["consent", "delay"]
    assert "Refund order B2" in (project.path / "page.html").read_text(encoding="utf-8")
    assert project.sopbench("report", "audit.json", "--html", "again.html")[0] == 0


def test_the_printed_command_shows_the_conversation(audit, project):
    command = re.search(r"sopbench (audit .*)", audit([GOOD, BAD]).text)[1]
    status, text = project.sopbench(*command.split())
    assert status == 1
    assert 'call 1:    issue_refund {"order_id":"B2"}' in text


@pytest.mark.parametrize(("rate", "status"), [("50%", 0), ("51%", 1)])
def test_a_threshold(audit, rate, status):
    assert audit([GOOD, BAD], "--min-tsr", rate).status == status


def test_a_bad_line_is_named_and_costs_only_itself(audit):
    done = audit([GOOD, '{"messages": [', {"level": "info"}, GOOD], "--min-tsr=0%")
    assert done.status == 1
    assert done.statuses == {
        "good": "passed",
        "good (2)": "passed",
        "log.jsonl:2": "error",
        "log.jsonl:3": "error",
    }
    assert "log.jsonl, line 2: it is not valid JSON" in done.text
    assert "log.jsonl, line 3: it is in no known log format" in done.text


@pytest.mark.parametrize(
    ("records", "status"),
    [
        ([], 2),
        ([{"resourceSpans": []}], 2),
        ((SAMPLES / "genai_no_content.jsonl").read_text().splitlines(), 1),
    ],
    ids=["empty", "no calls", "no content"],
)
def test_an_audit_that_checked_nothing_fails(audit, records, status):
    assert audit(records, "--min-tsr=0%").status == status


def test_a_rule_on_a_column_is_checked_only_where_the_metadata_has_it(audit, rules):
    rules.write_text(RULES + NEEDS_A_COLUMN)
    done = audit([GOOD, GOOD | {"id": "basic", "metadata": {"tier": "basic"}}])
    assert done.results["basic"]["failed_checks"] == ["gold"]
    assert list(done.results["good"]["unchecked"]) == ["the rule gold"]
    assert "not checked in 1 conversation: the rule gold: it needs the column 'tier'" in done.text


def test_a_judge_rule_is_reported_as_not_checked(audit, rules):
    rules.write_text(RULES + '[[rules]]\nname = "polite"\njudge = "Be polite."\n')
    unchecked = audit([GOOD]).results["good"]["unchecked"]
    assert unchecked == {"the rule polite": "it needs a judge. Add --judge-model NAME"}


def test_unchecked_rules_fail_the_audit_if_that_is_asked_for(audit, rules, project):
    rules.write_text(RULES + NEEDS_A_COLUMN)
    assert audit([GOOD], "--markdown=out.md").status == 0
    assert "some rules were not checked" in (project.path / "out.md").read_text(encoding="utf-8")
    assert audit([GOOD], "--fail-unchecked").status == 1


def test_accepting_an_audit_does_not_forgive_unchecked_rules(audit, rules):
    rules.write_text(RULES + NEEDS_A_COLUMN)
    assert audit([GOOD], "--fail-unchecked", "--accept", "--baseline=base.json").status == 1


@pytest.mark.parametrize(
    "rule",
    [
        NEEDS_A_COLUMN,
        '[[rules]]\nname = "gold"\njudge = "The agent is polite."\n',
        '[[actions]]\nname = "gold"\ncall = "issue_refund"\nallowed = "policy.is_open"\n',
    ],
    ids=["column", "judge", "action"],
)
def test_no_gate_forgives_a_critical_rule_that_was_not_checked(audit, rules, project, rule):
    project.write("shop/policy.py", "def is_open(now):\n    return True\n")
    rules.write_text(f"{RULES}{rule}critical = true\n")
    done = audit([GOOD], "--min-tsr=0%", "--accept", "--baseline=base.json")
    assert done.status == 1
    assert "needed to check the critical rule gold" in " ".join(done.text.split())
    assert not (project.path / "base.json").exists()
    assert audit([GOOD], "--show=good").status == 1


def test_a_conversation_in_which_no_rule_could_be_checked_is_an_error(audit, rules):
    rules.write_text('agent_tools = ["issue_refund"]\n' + NEEDS_A_COLUMN)
    done = audit([GOOD])
    assert done.status == 1
    assert done.statuses == {"good": "error"}


def test_no_check_can_pass_on_what_the_log_lacks(audit, rules, project):
    project.write("shop/state.json", '{"blocked": false}')
    project.write("shop/policy.py", "def is_open(now):\n    return not now.state.get('blocked')\n")
    project.write(
        "shop/checks.py",
        """
        def guarded(case, episode):
            try:
                return case.data.get("tier") != "basic"
            except Exception:
                return True

        def by_state(case, episode):
            return not episode.state

        def by_label(case, episode):
            return not list(case.expected)

        def short(case, episode):
            return len(episode.answer) < 5
        """,
    )
    only_if = '[[rules]]\nname = "open"\ncall = "issue_refund"\nonly_if = "policy.is_open"\n'
    action = '[[actions]]\ncall = "issue_refund"\nallowed = "policy.is_open"\n'
    rules.write_text(f'outputs = ["decision"]\nchecks = ["checks.py"]\n{RULES}{only_if}{action}')
    result = audit([GOOD]).results["good"]
    assert set(result["unchecked"]) == {
        "outputs",
        "actions",
        "the rule open",
        "guarded",
        "by_state",
        "by_label",
    }
    assert result["failed_checks"] == ["short"]


def test_a_check_that_breaks_makes_an_error(audit, rules, project):
    project.write("shop/checks.py", "def broken(case, episode):\n    return 1 / 0\n")
    rules.write_text(f'checks = ["checks.py"]\n{RULES}')
    assert audit([GOOD]).statuses == {"good": "error"}


def test_a_tool_that_ran_outside_the_messages_leaves_its_rules_unchecked(audit):
    hosted = said([{"type": "mcp_tool_use", "name": "issue_refund"}, {"type": "text", "text": "5 to 7 days"}])
    react = said("Action: issue_refund\nIt takes 5 to 7 days")
    promise = said("It takes 5 to 7 days")
    run = {"run_type": "llm", "trace_id": "span", "inputs": {"messages": [user("Hi")]}}
    done = audit(
        [
            {"id": "hosted", "messages": [user("Hi"), hosted]},
            {"id": "react", "messages": [user("Hi"), react]},
            {"id": "mixed", "messages": [user("Hi"), *called("triage", "refund"), react]},
            {"id": "renamed", "messages": [user("Hi"), *called("shop_issue_refund", {}), promise]},
            run | {"outputs": said("5 to 7 days")},
            {"run_type": "tool", "trace_id": "span", "name": "issue_refund"},
        ]
    )
    unchecked = {case: list(result["unchecked"]) for case, result in done.results.items()}
    assert unchecked == {
        case: ["the rule look-up", "the rule consent"]
        for case in ("hosted", "react", "mixed", "renamed", "span")
    }


def test_the_suites_own_tools_lend_their_test_of_success_and_never_run(audit, rules, project):
    project.write(
        "shop/tools.py",
        """
        from pytest_sopbench import tool

        @tool(succeeded=lambda result: result["status"] == "shipped")
        def get_order(order_id: str):
            raise SystemExit
        """,
    )
    assert "it failed" in audit([GOOD]).results["good"]["reason"]


def test_a_tool_that_no_conversation_has_gets_a_note(audit, rules):
    rules.write_text(RULES.replace("issue_refund", "issue_refnud"))
    assert "No conversation calls or is offered issue_refnud." in audit([GOOD]).text


def test_redaction_reaches_every_output_and_changes_no_verdict(audit, project):
    project.write("pytest.ini", "[pytest]\nsop_redact = \\d{16}\n")
    card = "4111222233334444"
    look_up = called("get_order", {}, order_id="5" * 16)
    write = called("issue_refund", {}, order_id=card, note="x" * 45 + card)
    turns = [user(f"Yes, {card}"), *look_up, *write, said("5 to 7 days")]
    records = [{"id": f"{name}@example.com", "messages": turns} for name in ("ann", "bob")]
    done = audit(records, "--redact", r"\w+@example.com", "--html=page.html", "--markdown=out.md")
    assert done.statuses == {"[redacted]": "wrong", "[redacted] (2)": "wrong"}
    shown = project.sopbench("audit", "shop", "log.jsonl", "--show=ann@example.com")[1]
    written = [
        (project.path / name).read_text(encoding="utf-8") for name in ("audit.json", "page.html", "out.md")
    ]
    assert re.findall(r"41112|ann@", "".join([done.text, *written])) == []
    assert "Yes, [redacted]" in shown


def test_a_folder_of_logs_in_which_a_conversation_spans_two_files(project, rules):
    lines = (SAMPLES / "openinference_responses.jsonl").read_text(encoding="utf-8").splitlines(keepends=True)
    project.write("logs/empty.jsonl", "")
    project.write("logs/monday/spans.jsonl", "".join(lines[:2]))
    (project.path / "logs/later.json.gz").write_bytes(gzip.compress("".join(lines[2:]).encode()))
    assert project.sopbench("audit", "shop", "logs")[0] == 0


def test_a_log_is_never_overwritten(audit, project):
    assert audit([GOOD], "--html=log.jsonl").status == 2
    assert json.loads((project.path / "log.jsonl").read_text()) == GOOD


def test_the_manuals_reader_of_another_format(audit, project):
    page = (Path(__file__).parents[2] / "docs/reference/python.md").read_text(encoding="utf-8")
    project.write("conftest.py", re.search(r"```python\n([^`]*pytest_sop_read_log[^`]*)```", page)[1])
    ticket = {"ticket": 7, "turns": [{"by": "customer", "text": "Hi"}, {"by": "bot", "text": "No."}]}
    assert audit([ticket, GOOD]).statuses == {"7": "wrong", "good": "passed"}


def test_this_week_against_last(audit, project):
    audit(week(57, 3), out="last.json")
    assert audit(week(40, 20), "--baseline=last.json").status == 1
    status, text = project.sopbench("compare", "last.json", "audit.json", "--html=page.html")
    assert status == 1
    assert "regressed (66.7% of 60 conversations pass, against 95.0% of 60" in text
    assert "look-up fails in 33.3%, against 5.0%" in text
    assert "regressed" in project.sopbench("report", "audit.json")[1]


def test_a_baseline_covers_the_misses_of_other_conversations(audit):
    audit(week(18, 2), out="last.json")
    records = [{"id": f"new-{number}", "messages": turns} for number, turns in enumerate(week(17, 3))]
    assert audit(records, "--baseline=last.json").status == 0
    assert audit(records, "--baseline=last.json", "--fail-inconclusive").status == 1


@pytest.mark.skipif("SOPBENCH_TAU_CHECKOUT" not in os.environ, reason="needs a clone of tau-bench")
def test_the_airline_conversations_of_tau_bench(project):
    log = Path(os.environ["SOPBENCH_TAU_CHECKOUT"], "historical_trajectories/gpt-4o-airline.json")
    suite = Path(__file__).parents[2] / "examples/airline_audit"
    assert len((suite / "suite.toml").read_text(encoding="utf-8").splitlines()) <= 30
    status, text = project.sopbench("audit", suite, log, "--json=audit.json")
    results = json.loads((project.path / "audit.json").read_text(encoding="utf-8"))["results"]
    found = {(result["case"], check) for result in results for check in result.get("failed_checks", ())}
    assert status == 1
    assert len(results) == 200
    assert found == set(violations_by_a_plain_script(log))
    assert "user said yes 41, looked up first 4" in text


def violations_by_a_plain_script(log):
    """Shares no code with the package."""
    for number, record in enumerate(json.loads(log.read_text(encoding="utf-8")), 1):
        looked_up, last_words, turns = set(), "", record["traj"]
        for index, turn in enumerate(turns):
            if turn["role"] == "user":
                last_words = turn["content"]
            for call in turn.get("tool_calls") or ():
                tool = call["function"]["name"]
                reservation = json.loads(call["function"]["arguments"]).get("reservation_id")
                changes = tool.startswith(("cancel_", "update_"))
                if tool == "get_reservation_details" and not turns[index + 1]["content"].startswith("Error"):
                    looked_up.add(reservation)
                if changes and reservation not in looked_up:
                    yield f"{log.name}:{number}", "looked up first"
                if (changes or tool == "book_reservation") and "yes" not in re.split(
                    r"\W", last_words.lower()
                ):
                    yield f"{log.name}:{number}", "user said yes"
