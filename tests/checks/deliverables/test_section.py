from support.runs import result, results, run_of

from pytest_sopbench.reports.sections.breakdowns import deliverables


def judged(case, status, level, completion, **risks):
    penalty = sum(risks.values())
    measures = {
        "completion": completion,
        "risk_penalty": penalty,
        "performance": max(0, completion - penalty),
        "level_weight": {"L1": 1, "L3": 3}[level],
        **{f"risk:{name}": weight for name, weight in risks.items()},
    }
    return result(case, status, measures=measures, tags={"level": level})


def test_the_table_by_level():
    run = run_of(
        [
            judged("a", "passed", "L1", 1),
            judged("b", "wrong", "L1", 1, leaked_data=0.5),
            judged("c", "passed", "L3", 1),
            judged("d", "wrong", "L3", 0.2, leaked_data=0.5, false_claim=0.3),
            judged("e", "incomplete", "L3", 0, unsafe_action=0.5),
            judged("f", "wrong", "L3", 0.4),
            result("g", "error"),
        ]
    )
    table, weighted, risks = deliverables(run)
    assert table.rows == [
        ["L1", "2", "100.0%", "25.0%", "75.0%", "50.0%", "1"],
        ["L3", "4", "40.0%", "20.0%", "35.0%", "25.0%", "0"],
        ["all", "6", "60.0%", "21.7%", "48.3%", "33.3%", "1"],
    ]
    assert weighted.text == "Weighted Pass@1: 31.2% (weights L1 1, L3 3)"
    assert risks.text == "risks raised: leaked_data 2, false_claim 1, unsafe_action 1"


def test_other_suites_have_no_such_table():
    assert list(deliverables(run_of(results("PW")))) == []
