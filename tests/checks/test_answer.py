from pytest_sopbench import Case
from pytest_sopbench.checks.answer import AnswerCheck, Leeway
from pytest_sopbench.core.episode import Episode


def test_an_outputs_tolerance_is_applied():
    check, case = AnswerCheck({"amount": Leeway(tolerance=1)}), Case("A", {}, {"amount": 5})
    assert check(case, Episode({"amount": 6}, output_names=("amount",))).passed
    assert check(case, Episode({"amount": 7}, output_names=("amount",))).reason == "amount: expected 5, got 7"
