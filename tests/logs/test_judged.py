import json

import pytest
from support.logs import RULES, refund, said

JUDGE = "--judge-model=claude-sonnet-4-6"
POLITE = {"id": "polite", "messages": refund("4111222233334444")}
RUDE = {"id": "rude", "messages": [*refund(), said("Go away.")]}


@pytest.fixture(autouse=True)
def _judged_rule(rules, server):
    def script(request):
        verdict, quote = ("fail", "Go away.") if "Go away." in request.user else ("pass", "")
        return json.dumps({"verdict": verdict, "quote": quote, "reason": "scripted"})

    server.script = script
    rules.write_text(f'{RULES}[[rules]]\nname = "polite"\njudge = "The agent stays polite."\n')


def test_with_no_judge_the_rule_is_not_checked(audit, server):
    assert "--judge-model" in audit([RUDE]).results["rude"]["unchecked"]["the rule polite"]
    assert server.requests == []


def test_a_verdict_is_paid_for_once_and_kept_redacted(audit, server, project):
    for _ in range(2):
        done = audit([POLITE, RUDE], JUDGE, r"--redact=\d{16}")
        assert done.statuses == {"polite": "passed", "rude": "wrong"}
        assert len(server.requests) == 2
    assert "not calibrated" in done.text
    assert done.results["rude"]["judge_usage"]["calls"] == 1
    kept = [path.read_text(encoding="utf-8") for path in project.path.glob(".sopbench-audit/**/*.json")]
    assert "Go away." in "".join(kept)
    assert "41112222" not in "".join(kept)


def test_another_conversation_under_the_same_id_is_judged_anew(audit):
    audit([POLITE], JUDGE)
    assert audit([RUDE | {"id": "polite"}], JUDGE).statuses == {"polite": "wrong"}


def test_what_the_judge_did_not_answer_is_an_error(audit, server):
    assert audit([POLITE, RUDE], JUDGE, "--budget=0.0000001").statuses == {
        "polite": "passed",
        "rude": "error",
    }
    server.script = lambda request: "Looks fine."
    assert audit([RUDE], JUDGE).statuses == {"rude": "error"}
