"""Markdown, annotations and the command that makes them from a stored report."""

from itertools import product

import pytest
from support.runs import flipped, result, results, run_of
from support.showcase import showcase

from pytest_sopbench.cli import main
from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.thresholds import Threshold
from pytest_sopbench.reports.annotations import annotations
from pytest_sopbench.reports.json_file import write_report
from pytest_sopbench.reports.markdown import write_markdown
from pytest_sopbench.reports.verdict import headline


@pytest.fixture
def markdown(tmp_path):
    def written(run):
        write_markdown(run, tmp_path / "report.md")
        return (tmp_path / "report.md").read_text(encoding="utf-8")

    return written


def test_the_headline_fails_exactly_when_the_policy_does():
    baselines = [None, *(run_of(results(letters, "other")) for letters in ("PW", "PPW", "PPS"))]
    gates = [(), [Threshold(0.3)], [Threshold(0.9)], [Threshold(0.3, configured=True)]]
    for letters, tsr, ecr, baseline, partial in product(
        ["PPP", "PPW", "PWI", "PPI", "PPS"], gates, gates[:2], baselines, [False, True]
    ):
        policy = Policy(tsr, ecr, baseline)
        run = policy.judge(run_of(results(letters), plan={"partial": partial}))
        assert (headline(run).tone == "bad") == bool(run.failures or policy.uncovered(run))


def test_no_cases_a_shard_and_an_open_question_are_not_green():
    old, new = flipped(3, 1, cases=20)
    runs = [run_of(), run_of(results("PW"), shard=(1, 2)), Policy(baseline=run_of(old)).judge(run_of(new))]
    assert [headline(run).tone for run in runs] == ["warn"] * 3


@pytest.mark.parametrize(
    ("lost", "cases", "word", "tone"),
    [
        (0, 300, "Passed. No case lost", "good"),
        (0, 20, "Passed. No case lost, but a drop is not ruled out", "warn"),
        (3, 20, "Passed. 3 cases lost, which may be noise", "warn"),
        (1, 300, "Passed. 1 case lost, which may be noise", "warn"),
    ],
)
def test_the_headline_says_whether_cases_were_lost(lost, cases, word, tone):
    old, new = flipped(lost, 0, cases)
    verdict = headline(Policy(baseline=run_of(old)).judge(run_of(new)))
    assert verdict.word == word
    assert verdict.tone == tone


@pytest.mark.parametrize(
    ("letters", "counts"),
    [
        ("SS", "2 cases need re-recording"),
        ("PWS", "1 of 2 judged cases passed, 1 wrong; 1 case needs re-recording"),
        ("E", "1 case could not be judged because of an error"),
        ("PI", "1 of 2 cases passed, 1 incomplete"),
    ],
)
def test_cases_that_were_not_judged_do_not_read_as_misses(letters, counts):
    assert headline(run_of(results(letters))).counts == counts


def test_markdown_explains_its_terms(markdown):
    text = markdown(run_of(results("P")))
    assert "TSR is the share of judged cases that passed. ECR is" in text
    assert "The floor is" in text


def test_annotations_name_the_changed_behaviour():
    assert "passes a new value to check_window(order_id): 22 cases" in annotations(showcase())[0]


def test_markdown_opens_with_the_verdict(markdown):
    text = markdown(showcase())
    assert text.startswith("## ❌ SOP results: Regressed\n\n244 of 300 cases passed, 56 wrong.\n")
    assert "| refunds | 150 | 100.0% | 82.7% | 82.7% | 75.8 - 87.9 | 66.7% | ok, needs 80% |" in text


@pytest.mark.parametrize(
    ("raw", "cell"),
    [
        ("a|b", r"a\|b"),
        ("<img src=x>&lt;", "&lt;img src=x&gt;&amp;lt;"),
        ("![a](b) *c* _d_ e_f", r"!\[a\](b) \*c\* \_d\_ e_f"),
        ("`x`\n# y", r"\`x\`\\n\# y"),
        ("ask @team of #12", "ask `@team` of `#12`"),
        ("https://a.example/`|b", r"`` https://a.example/`\|b ``"),
        ("$x$", r"\$x\$"),
        ("1. - a", r"1\. - a"),
    ],
)
def test_user_text_stays_text(markdown, raw, cell):
    assert f"\n| {cell} | 1 | 100.0% |" in markdown(run_of(results("P", suite=raw)))


def test_a_detail_cannot_close_its_fence(markdown):
    assert "\n````text\n```\n<b>\n````\n" in markdown(run_of(results("S", detail="```\n<b>")))


def test_markdown_fits_in_a_comment(markdown):
    text = markdown(run_of([result(suite=f"{'退' * 60}{number}") for number in range(400)]))
    assert 50_000 < len(text.encode()) < 60_000
    assert "Cut short" in text


def test_an_unwritable_file_is_named(tmp_path):
    with pytest.raises(ReportError, match="cannot be written"):
        write_markdown(run_of(), tmp_path)


def test_annotations_are_escaped_and_few():
    old, new = flipped(9, 0, cases=20, suite="a,b:\n::stop-commands::%0A")
    regression, failure = annotations(Policy([Threshold(0.9)], baseline=run_of(old)).judge(run_of(new)))
    assert regression.startswith(
        r"::error title=a%2Cb%3A\n%3A%3Astop-commands%3A%3A%250A%3A regressed::9 lost"
    )
    assert "TSR is 55.0%25, and needs 90%25" in failure
    assert "\n" not in regression + failure
    assert annotations(run_of(results("PP"))) == []
    olds, news = zip(*(flipped(12, 0, cases=12, suite=f"s{number}") for number in range(15)), strict=True)
    assert len(annotations(Policy(baseline=run_of(*olds)).judge(run_of(*news)))) == 10


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old, new = flipped(9, 0, cases=20)
    write_report(run_of(old), tmp_path / "old.json")
    write_report(Policy([Threshold(0.5)]).judge(run_of(new)), tmp_path / "new.json")
    return tmp_path


def test_the_command_prints_tables_and_keeps_the_gates_beside_a_baseline(stored, capsys):
    assert main(["report", "new.json", "--baseline", "old.json"]) == 0
    out = capsys.readouterr().out
    assert "ok, needs 50%" in out
    assert "refunds against old.json: regressed (9 lost" in out


def test_the_command_writes_what_is_asked_for(stored, capsys):
    assert main(["report", "new.json", "--html", "a/r.html", "--markdown", "r.md", "--annotations"]) == 0
    assert "<h1>Passed</h1>" in (stored / "a/r.html").read_text(encoding="utf-8")
    assert "SOP results: Passed" in (stored / "r.md").read_text(encoding="utf-8")
    assert capsys.readouterr().out == ""


def test_the_command_never_overwrites_its_input(stored, capsys):
    before = (stored / "new.json").read_bytes()
    assert main(["report", "new.json", "--html", "./new.json"]) != 0
    assert "would be overwritten" in capsys.readouterr().err
    assert (stored / "new.json").read_bytes() == before
