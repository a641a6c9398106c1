from dataclasses import replace

import pytest
from support.browser import CHROMIUM, chromium
from support.project import MODEL, wrong_on
from support.runs import call, result, results, run_of
from support.showcase import showcase

from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import SuiteText
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.reports.html import write_html
from pytest_sopbench.reports.html.cases import case_list
from pytest_sopbench.reports.html.charts import bars, scatter
from pytest_sopbench.reports.json_file import read_report

HOSTILE = "</script><!--<script>document.title='x'</script><img src=x>\"'{{7*7}}\u202e\ud800" + "w" * 90
AS_SHOWN = HOSTILE.replace("\u202e\ud800", r"\u202e\ud800")


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a run's page. Any other request, or complaint of the browser, fails the test."""
    path, page, events = tmp_path / "report.html", browser.new_page(), []
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)

    def open_page(run):
        write_html(run, path, tmp_path)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert events == []


def test_the_verdict_charts_and_procedure_in_light_and_dark(opened):
    page = opened(showcase())
    assert page.inner_text("body > :first-child h1") == "Regressed"
    assert page.locator("#rates-chart .now").evaluate_all(
        "all => all.map(dot => dot.getAttribute('cx'))"
    ) == ["80.0%", "82.67%"]
    assert page.locator("#cost-chart circle").count() == 4
    assert "gift card" in page.locator("#procedures details .unreached").first.text_content()
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_the_keyboard_alone_filters_and_opens_a_case_beside_its_baseline(opened):
    page = opened(showcase())
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("refunds ord-0007")
    assert page.inner_text("#count") == "Showing 1 of 1"
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector(".marked")
    assert page.locator(".marked div").all_inner_texts() == [
        'check_window {"order_id": "ORD-0007"}',
        'check_window {"order_id": "CUS-0007"}',
    ]
    before, now = (side.bounding_box() for side in page.locator(".side").all())
    assert before["y"] == now["y"]


def test_filters_combine_and_the_list_grows(opened):
    page = opened(showcase())
    page.press("#more", "Enter")
    assert page.inner_text("#count") == "Showing 125 of 300"
    page.select_option("#difference", "check_window(order_id)")
    page.select_option("#outcome", "passed")
    assert page.inner_text("#count") == "Showing 8 of 8"
    assert page.is_hidden("#more")


def test_hostile_text_stays_text_and_fits_a_phone(opened):
    calls = [call(HOSTILE, x=HOSTILE)]
    texts = dict.fromkeys(["suite", "model", "reason", "detail", "left_at", "rerun"], HOSTILE)
    miss = result(
        HOSTILE,
        "wrong",
        **texts,
        calls=calls,
        tags={HOSTILE: HOSTILE},
        clauses=["1"],
        usage=Usage(1, cost=0.1),
        transcript=[{"role": "assistant", "text": HOSTILE, "calls": calls}],
    )
    suites = {HOSTILE: SuiteText(f"1. {HOSTILE}", {HOSTILE: HOSTILE}, [HOSTILE], [HOSTILE])}
    stale = replace(miss, case="b", status="stale")
    page = opened(run_of([miss, stale], suites=suites, failures=(HOSTILE,)))
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator("#list summary").first.click()
    assert page.inner_text(".step.assistant div") == AS_SHOWN
    assert page.title() == "Failed: SOP results"
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_empty_run_has_a_page(opened):
    assert opened(run_of()).inner_text("h1") == "No case ran"


def marked(run, root):
    data = case_list(run, root)
    steps = [[*side.get("calls", ()), *side.get("steps", ())] for side in data["cases"][0]["sides"]]
    return [[data["texts"][text] for _, text, mark in side if mark] for side in steps]


def test_calls_are_marked_where_the_transcript_has_them_only_as_text(tmp_path):
    miss = result(
        "a",
        "wrong",
        calls=[call("get", id=2)],
        reference_calls=[call("get", id=1)],
        transcript=[{"role": "assistant", "text": "Action: get"}],
    )
    assert marked(run_of([miss]), tmp_path) == [['get {"id": 1}'], ['get {"id": 2}']]


def test_with_equal_calls_the_answer_is_marked(tmp_path):
    old, new = (
        run_of(results(letter, letter, transcript=[{"role": "assistant", "text": letter}])) for letter in "PW"
    )
    assert marked(Policy(baseline=old).judge(new), tmp_path) == [["P"], ["W"]]


def test_missing_recordings_leave_the_calls(tmp_path):
    run = run_of(results("P", calls=[call("get")]), plan={"recordings": "gone"})
    (side,) = case_list(run, tmp_path)["cases"][0]["sides"]
    assert side["steps"] == []
    assert len(side["calls"]) == 1


def test_an_unknown_cost_is_not_plotted_as_zero():
    unknown = results("PW", usage=Usage(1, cost=None))
    assert scatter(bars(run_of(unknown))) is None
    ((bar, point, _),) = scatter(
        bars(run_of(unknown, results("PW", model="b", usage=Usage(1, cost=0.03))))
    ).points
    assert bar.name == "refunds (b)"
    assert point.cost == "$0.03"
    assert point.x == 75
    assert point.y == 83.33


def test_stored_reports_take_their_transcripts_from_the_recordings(project):
    suite = project.suite(cases=1)
    project.run(suite, MODEL, "--sop-json=old.json")
    project.server.script = wrong_on("A1")
    project.run(suite, MODEL, "--sop-cassettes=later", "--sop-json=new.json")
    old, new = (read_report(project.path / name) for name in ("old.json", "new.json"))
    data = case_list(Policy(baseline=old).judge(new), project.path)
    answers = [data["texts"][side["steps"][-1][1]] for side in data["cases"][0]["sides"]]
    assert answers == ["<decision>approve</decision>", "<decision>deny</decision>"]
