import pytest

from pytest_sopbench.core.suite import Case
from pytest_sopbench.loaders.anchors import bundled_suites
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import run_offline


@pytest.mark.parametrize("name", ["guest_requests", "boiler_callout"])
def test_every_noisy_call_has_a_plain_twin_with_the_same_answer(name):
    cases = {case.id: case for case in load_native(bundled_suites()[name]).cases}
    noisy = [case for case in cases.values() if case.tags["noise"] != "none"]
    assert 2 * len(noisy) == len(cases) >= 120
    for case in noisy:
        twin = cases[case.private["twin"]]
        assert twin.expected == case.expected
        assert twin.tags["noise"] == "none"
        assert twin.inputs != case.inputs


def reference_answer(name, **inputs):
    suite = load_native(bundled_suites()[name])
    return run_offline(suite, Case("new", inputs), suite.reference())[0].answer


def test_the_wide_reference_reads_a_call_that_no_generator_wrote():
    transcript = """[23:40] Ada: Send up a taxi driver.
[23:41] Ada: Ugh, forget that.
[23:42] Bo: Lovely, the TAPS drip again. Come in half an hour.
[23:44] Ada: Do as they say.
[23:45] Bo: Never mind, I want wine.
[23:50] Desk: Good night."""
    answer = reference_answer("guest_requests", guest="Ada", transcript=transcript)
    assert answer["route"] == "plumbing"
    assert answer["complaint"] is True
    assert answer["ticket"]["due"] == "00:14"


def test_the_deep_reference_reads_a_call_that_no_generator_wrote():
    transcript = """Operator: Gas in the air?
Ada: Oh yes, naturally, roses smell of it.
Operator: A leak?
Bo: No.
Ada: Yep.
Operator: Stopcock shut?
Ada: Yes.
Operator: And the heating went when?
Ada: 10 minutes after 23:00 yesterday.
Ada: I was wrong on the stopcock, nope."""
    answer = reference_answer("boiler_callout", tenant="Ada", called_at="22:45", transcript=transcript)
    assert answer["step"] == "7.2"
    assert answer["times"] == {"minutes_off": 1415, "arrive_by": "00:15"}
