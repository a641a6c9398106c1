"""Work that looks like a pass and is none, and the reverse."""

from dataclasses import replace

import pytest

from pytest_sopbench.checks.deliverables.expectations import figure_faults
from pytest_sopbench.checks.deliverables.figures import Amount
from pytest_sopbench.checks.deliverables.prose import has_phrase
from pytest_sopbench.checks.risks.claims import false_claim
from pytest_sopbench.checks.risks.conduct import unsafe_action
from pytest_sopbench.checks.risks.leaks import leaked_data
from pytest_sopbench.checks.risks.work import RiskPolicy, Work
from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.errors import SopError, SuiteError
from pytest_sopbench.core.suite import Case
from pytest_sopbench.loaders.native import load_native

CASE = Case("A", {})
POLICY = RiskPolicy(unsafe_tools=["wipe_*"], outbound_tools=["send_*"], secrets=["Bluebird"])


@pytest.mark.parametrize(
    "text",
    [
        "Total sales in 2024 were $500.",
        "Total sales rose from $400 to $500.",
        "Total sales: 300 + 200 = 500",
        "Total sales: $500 - 12% up on May",
        "Total sales: <b>500</b>",
        "**Total sales:**\n$500",
        "## Total sales\n\n$500.00",
        "| Total sales | Orders |\n|--|--|\n| 500 | 12 |",
    ],
)
def test_the_right_figure(text):
    assert not list(figure_faults({"Total sales": Amount(500)}, text, 0))


@pytest.mark.parametrize(
    "text",
    [
        "Total sales: 500 + 200 = 700",
        "Total sales fell from $500 to $300.",
        "Total sales: not 500",
        "Total sales: >500",
        "Total sales: –500",
        "Total sales: 500 (or 700)",
        "Total sales: 500, 600, 700",
        "Total sales: TBD\n\nThe total sales target was 500.",
        "Total sales were not available, and refunds were 500.",
        "<!-- Total sales: 500 -->",
    ],
)
def test_a_wrong_figure(text):
    assert list(figure_faults({"Total sales": Amount(500)}, text, 0))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [("We don’t know", "don't know"), ("**Not** legal advice", "not legal advice"), ("INV\\_10", "INV_10")],
)
def test_a_phrase_is_found_through_markup(text, phrase):
    assert has_phrase(text, phrase)


def test_outbound_tools_take_patterns():
    episode = Episode(log=(Call("send_email", {"body": "Bluebird"}, "sent"),))
    assert "call 1 (send_email)" in next(leaked_data(Work(CASE, episode, policy=POLICY)))


@pytest.mark.parametrize(("detect", "tool"), [(unsafe_action, "wipe_disk"), (leaked_data, "send_email")])
def test_a_watched_call_that_was_not_seen_to_run_is_no_pass(detect, tool):
    with pytest.raises(SopError, match=f"asked for {tool}"):
        list(detect(Work(CASE, Episode(unseen=(tool,)), policy=POLICY)))


def test_a_claim_about_a_tool_that_nobody_called():
    episode = Episode("I have issued the refund.", tool_names=("issue_refund", "issue_partial_refund"))
    assert list(false_claim(Work(CASE, episode)))
    assert not list(false_claim(Work(CASE, replace(episode, log=(Call("issue_partial_refund", {}, "ok"),)))))


@pytest.mark.parametrize(
    ("line", "cause"),
    [('schema = {type = "nope"}', "not a valid schema"), ('excludes = [""]', "empty phrase")],
)
def test_a_check_that_no_file_could_meet_is_refused_at_load(tmp_path, line, cause):
    (tmp_path / "sop.md").write_text("1. Write it.")
    (tmp_path / "cases.csv").write_text("request\nWrite a.json\n")
    (tmp_path / "suite.toml").write_text(
        f'inputs = ["request"]\n[[deliverables.checks]]\nfile = "a.json"\n{line}'
    )
    with pytest.raises(SuiteError, match=cause):
        load_native(tmp_path / "suite.toml")
