import random
import subprocess
import sys
from dataclasses import replace

import pytest
from support.runs import ROW, call, flipped, result, results, run_of
from support.showcase import showcase

from pytest_sopbench.core.formatting import dollars, percent, threshold
from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import SuiteText
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.thresholds import Threshold
from pytest_sopbench.reports.miss import explain
from pytest_sopbench.reports.terminal import lines
from pytest_sopbench.reports.text import columns, printable


def shown(run, width=100, **options):
    """The report with each gap between columns as one space."""
    return "\n".join(" ".join(text.split()) for text, _ in lines(run, width, **options))


def test_an_all_pass_run_is_only_its_table():
    assert shown(run_of(results("PPPP", measures={"tool_recall": 1.0}))).split("\n") == [
        "model-a, function-calling",
        "suite cases ECR C-TSR TSR 95% interval floor",
        "refunds 4 100.0% 100.0% 100.0% 51.0 - 100.0 0.0%",
    ]


def test_rates_leave_out_stale_cases_and_null_is_a_dash():
    text = shown(run_of(results("PPWIS"), results("EE", suite="hotel")))
    assert "refunds 5 75.0% 66.7% 50.0% 15.0 - 85.0 0.0% 1 0" in text
    assert "hotel 2 - - - - - 0 2" in text
    assert "all 7 75.0% 66.7% 50.0%" in text


@pytest.mark.parametrize(
    ("rate", "gate", "text"),
    [
        (0.79996, 0.8, "79.996%"),
        (0.8, 0.8, "80.0%"),
        (2 / 3, 0.6667, "66.667%"),
        (0.9999, None, "99.99%"),
        (0.0001, None, "0.01%"),
        (0.57, 0.57, "57.0%"),
    ],
)
def test_rounding_never_hides_which_side_of_a_line_a_rate_is_on(rate, gate, text):
    assert percent(rate, gate) == text


def test_thresholds_and_costs_are_not_rounded_away():
    assert list(map(threshold, (0.57, 1.0, 0.0, 0.6667))) == ["57%", "100%", "0%", "66.67%"]
    assert list(map(dollars, (None, 1e-6, 0.0042, 1234.5))) == ["unknown", "<$0.0001", "$0.0042", "$1,234.50"]


def test_a_missed_gate_is_red_and_has_the_last_word():
    run = Policy(min_tsr=[Threshold(0.667)]).judge(run_of(results("PPW"), plan={"partial": True}))
    report = list(lines(run, 80))
    assert "66.67%" in report[2][0]
    assert report[2][0].endswith("MISSED, needs 66.7%; partial")
    assert report[2][1] == "bad"
    assert report[-1] == (f"FAILED: {run.failures[0]}", "bad")


def test_a_gate_that_was_not_applied_is_never_ok():
    shard = Policy(min_tsr=[Threshold(0.5)]).judge(run_of(results("PP"), shard=(1, 2)))
    part = Policy().judge(run_of(results("PP"), plan={"partial": True, "min_tsr": 0.5}))
    assert "shard 1/2" in shown(shard)
    assert "50% left to merge" in shown(shard)
    assert "50% not applied; partial" in shown(part)


def test_replay_is_claimed_only_for_model_calls_of_this_execution():
    used = results("PPP", usage=Usage(calls=2), rerun="pytest x")
    assert "replayed 2 of 3, 1 live" in shown(run_of(used[:2], [replace(used[2], live_calls=1)]))
    assert "function-calling 3 live" in shown(run_of([replace(trial, live_calls=1) for trial in used]))
    assert "replayed" not in shown(run_of(results("PP", rerun="pytest x")))
    assert "replayed" not in shown(run_of(results("PP", usage=Usage(calls=2))))


def test_the_simulated_user_is_billed_apart_and_an_unknown_price_stays_unknown():
    text = shown(
        run_of(results("PP", usage=Usage(2, 900, 600, 50, 0.25, 1.5), user_usage=Usage(1, 10, 0, 5, None, 1)))
    )
    assert "refunds 4 1,800 1,200 100 $0.50 3.0 s" in text
    assert "refunds, simulated user 2 20 0 10 unknown 2.0 s" in text
    assert "all 6 1,820 1,200 110 unknown 5.0 s" in text


def test_the_matrix_marks_the_best_and_fits_a_narrow_terminal():
    run = run_of(results("PPPW"), results("PWWW", model="model-b"))
    assert "refunds 75.0%* 25.0%" in shown(run)
    assert "model-a model-b 2 0 2 0.500" in shown(run)
    assert "suite model-b\nrefunds 25.0%" in shown(run, width=20)


def test_variants_and_repeats():
    varied = run_of(results("PPPP"), results("PPWW", variant="pressure"))
    assert "refunds (pressure) 100.0% 50.0% -50.0" in shown(varied)
    assert "pass^1 pass^2 flaky cases\nrefunds 75.0% 50.0% 1: C-001" in shown(run_of(results(["PP", "PW"])))


def test_a_comparison_names_the_changed_behaviour():
    text = shown(showcase())
    assert "regressed (12 lost, 0 gained, p < 0.001)" in text
    assert "passes a new value to check_window(order_id): 22 cases, 12 of them lost (p = 0.00" in text
    assert "with 150 cases, only a drop of 7 points or more can be detected" in text
    assert "see one: sopbench show refunds ORD-0007" in text
    assert "first differ" not in text
    assert "against the reference" not in text


def skipping_the_check(replies, trials=1):
    """Two of eight cases skip a call and are lost."""
    old = results(["P" * trials] * 8, calls=[call("check"), call("pay")])
    new = results("WW", replies, calls=[call("pay")]) + results("P" * 8, replies, calls=old[0].calls)[2:]
    return Policy(baseline=run_of(old)).judge(run_of(new))


def test_a_replayed_comparison_names_the_step():
    text = shown(skipping_the_check("old"))
    assert "2 cases first differ at step 1, check not called: 2 now fail, 0 still pass" in text
    assert "noise" not in text


def test_what_may_be_noise_is_marked_and_repeats_are_advised():
    text = shown(skipping_the_check("new"))
    assert "no behaviour changed by more than chance" in text
    assert "possibly noise: stops calling check: 2 cases, 2 of them lost" in text
    assert "write the baseline with --sop-repeat=3" in text
    assert "--sop-repeat" not in shown(skipping_the_check("new", trials=3))


def test_an_older_report_does_not_claim_that_behaviours_were_tested():
    run = skipping_the_check("new")
    older = replace(run.comparisons[0], changes=(), baseline_trials=0)
    text = shown(replace(run, comparisons=(older,)))
    assert "possibly noise:\n2 cases first differ at step 1" in text
    assert "by more than chance" not in text


def test_no_rate_stands_alone_when_most_cases_were_not_judged():
    stale = results(["PP", "SS", "SS"])
    text = shown(run_of(stale, results("PW", model="b"), results("PEE", variant="noise")), width=200)
    assert "4 only 2 of 6 judged" in text
    assert "100.0%* (only 2 of 6 judged)" in text
    assert "100.0% (only 2 of 6 judged) 100.0% (only 1 of 3 judged)" in text
    assert "refunds (model-a) (only 2 of 6 judged) 100.0% 100.0%" in text
    assert "judged" not in shown(run_of(results("PPS")))


def test_cases_and_suites_outside_a_comparison_are_listed():
    old, new = flipped(1, 0, cases=5)
    policy = Policy(baseline=run_of(old[:4], results("P", suite="gone")))
    text = shown(policy.judge(run_of(new[1:], results("P", suite="fresh"))))
    assert "added, not compared: C-004\nremoved, not compared: C-000" in text
    assert "not compared with the baseline: fresh\nin the baseline, but not run: gone" in text


def test_without_a_baseline_misses_are_grouped_against_the_reference():
    run = run_of(results("WW", calls=[call("pay")], reference_calls=[call("check"), call("pay")]))
    assert "2 cases first differ at step 1, check not called" in shown(run)


def test_tags_checks_and_notes():
    acts = results("PW", tags={"should": "do", "level": "hard"}, measures={"tool_recall": 0.5})
    acts[1] = replace(acts[1], failed_checks=["state"], score=0.5)
    refusals = [result(name, tags={"should": "refuse", "level": "easy"}, constant="nothing") for name in "ab"]
    text = shown(
        run_of(
            acts,
            refusals,
            suites={"refunds": SuiteText(notes=["upstream scoring"], tags=["should", "level"])},
        )
    )
    assert "refunds 2 50.0% 2 100.0% 50.0%" in text
    assert "hard 2 50.0% 75.0% 0.0%\neasy 2 100.0% 100.0% 100.0%" in text
    assert "tool precision tool recall\nrefunds - 50.0%\nfailed checks in refunds: state 1" in text
    assert "refunds: upstream scoring" in text


def test_each_cause_is_told_once():
    stale = results("S" * 300, reason="sop.md line 60 changed", detail="- old\n+ new", warnings=["no calls"])
    errors = results("EEE", suite="hotel", reason="No key.\nSet THE_KEY.", detail="Set THE_KEY.")
    text = shown(Policy().judge(run_of(stale, errors, plan={"rerecord": "pytest --sop-record=missing"})))
    told = [
        "300 stale: sop.md line 60 changed",
        "+ new",
        "--sop-record=missing",
        "one live run",
        "3 errors: No key.",
        "THE_KEY",
        "300 warnings: no calls",
    ]
    assert [text.count(words) for words in told] == [1] * len(told)


def test_critical_violations_stay_when_the_misses_are_left_out():
    run = run_of(
        [result("a", "wrong", reason="paid twice", critical=True), result("b", "wrong", reason="slip")]
    )
    assert "slip" in shown(run)
    assert "slip" not in shown(run, misses=False)
    assert "1 critical violation: paid twice" in shown(run, misses=False)


def test_thousands_of_causes_in_twenty_suites_stay_short_in_any_order():
    many = [
        result(
            f"c{n}",
            ("wrong", "stale", "error")[n % 3],
            suite=f"s{n % 20}",
            reason=f"cause {n}",
            warnings=[f"w{n}"],
            reference_calls=[call(f"t{n}")],
            failed_checks=[f"check {n}"],
        )
        for n in range(3000)
    ]
    run = run_of(many)
    random.Random(0).shuffle(many)
    assert shown(run) == shown(replace(run, results=tuple(many)))
    assert shown(run).count("\n") < 130


def test_chinese_names_keep_the_columns_straight():
    table = list(lines(run_of(results("P", suite="退款流程审核"), results("P")), 80))[1:4]
    assert len({columns(text) for text, _ in table}) == 1


@pytest.mark.parametrize(
    ("raw", "safe"),
    [
        ("a\x1b[2J\rb\x9b", r"a\x1b[2J\rb\x9b"),
        ("\u202eab\ud800", r"\u202eab\ud800"),
        ("a\r\n  ::error::x", "a\n  \\::error::x"),
        ("a ##[error]x", r"a ##\[error]x"),
        ("a.toml::退款\tb", "a.toml::退款\tb"),
    ],
)
def test_printable(raw, safe):
    assert printable(raw) == safe
    assert printable(safe) == safe


def test_no_field_can_steer_the_terminal():
    bad = "::error::\x1b[2J\n::warning::\ud800"
    miss = result(
        bad,
        "wrong",
        suite=bad,
        model=bad,
        reason=bad,
        detail=bad,
        left_at=bad,
        rerun=bad,
        calls=[call(bad, x=bad)],
        warnings=[bad],
    )
    for line in [*shown(run_of([miss], failures=(bad,))).split("\n"), *explain(miss).split("\n")]:
        assert line.isprintable()
        assert not line.lstrip().startswith("::")


def test_explain():
    miss = result(
        "a",
        "wrong",
        reason="expected 'yes', got 'no'",
        calls=[call("get", id="B")],
        reference_calls=[call("get", id="A")],
        left_at="2",
        detail="more",
        rerun="pytest x",
    )
    assert explain(miss).split("\n") == [
        "wrong: expected 'yes', got 'no'",
        "calls made:",
        '  1. get(id="B")',
        "left the reference's path at clause 2",
        'first differs from the reference at step 1, get(id); the reference called get(id="A")',
        "  more",
        "rerun: pytest x",
    ]
    assert len(explain(replace(miss, reason="x" * 10**6, calls=[call("get", id="y" * 10**4)] * 500))) < 3000


def test_a_row_with_no_result_is_shown():
    run = run_of(results("PP"))
    assert "0 of 2 ran" in shown(replace(run, results=(), rows={ROW: run.rows[ROW]}))


def test_the_terminal_report_imports_nothing_heavy():
    code = (
        "import sys; from pytest_sopbench.reports.terminal import print_run;"
        "from pytest_sopbench.core.results import CaseResult;"
        "from pytest_sopbench import Run;"
        "print_run(Run((CaseResult('s', None, 'a', None, 'c', 0, 'wrong'),)));"
        "sys.exit(' '.join({'jinja2', 'pydantic', 'wcwidth', 'vcr', 'anthropic'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0
    assert done.stderr == ""
