from dataclasses import replace
from urllib.parse import urlencode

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


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for all tests, and a list of its requests for other files and of the browser's complaints."""
    page, events = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    return page, events


@pytest.fixture(scope="module")
def showcase_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "showcase.html"
    write_html(showcase(), path, path.parent)
    return path


@pytest.fixture
def opened(tab, showcase_file, tmp_path):
    """Opens a run's page, or the showcase's. Any event in the tab's list fails the test."""
    page, events = tab
    events.clear()

    def open_page(run=None, address="", width=1100):
        path = showcase_file
        if run is not None:
            path = tmp_path / "report.html"
            write_html(run, path, tmp_path)
        page.set_viewport_size({"width": width, "height": 700})
        page.goto("about:blank")
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    assert events == []


def listed_ids(page):
    return page.locator(".entry > summary > b").all_inner_texts()


def open_ids(page):
    return page.locator(".entry[open] > summary > b").all_inner_texts()


def is_on_screen(page, selector):
    box, window = page.locator(selector).first.bounding_box(), page.viewport_size
    return 0 <= box["y"] < window["height"] and 0 <= box["x"] <= window["width"] - box["width"]


def follow(page, words, within="main"):
    page.locator(within).get_by_role("link", name=words, exact=True).first.click()


def against(old, new):
    return Policy(baseline=run_of(old)).judge(run_of(new))


def test_the_verdict_charts_and_procedure_in_light_and_dark(opened):
    page = opened()
    assert page.inner_text("body > :first-child h1") == "Regressed"
    assert page.locator(".bar .now").evaluate_all("all => all.map(dot => dot.getAttribute('cx'))") == [
        "80.0%",
        "82.67%",
    ]
    assert page.locator(".plot circle").count() == 4
    assert "gift card" in page.locator("#procedures details .unreached").first.text_content()
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_the_keyboard_alone_filters_and_opens_a_case_beside_its_baseline(opened):
    page = opened()
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("refunds ord-0007")
    assert page.inner_text("#count") == "Showing 1 of 1"
    for _ in range(page.locator(".filters select:visible, #clear").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(".marked .call").all_inner_texts() == [
        'check_window {"order_id": "ORD-0007"}',
        'check_window {"order_id": "CUS-0007"}',
    ]
    assert page.locator("mark").all_inner_texts() == ["ORD-0007", "CUS-0007"]
    page.keyboard.press("Enter")
    assert open_ids(page) == []


def test_filters_combine_and_the_list_grows(opened):
    page = opened()
    page.press("#more", "Enter")
    assert page.inner_text("#count") == "Showing 125 of 300"
    page.select_option("#difference", "check_window(order_id)")
    page.select_option("#outcome", "passed")
    assert page.inner_text("#count") == "Showing 8 of 8"
    assert page.is_hidden("#more")
    assert page.inner_text("#outcome option[value=lost]") == "lost (12)"
    follow(page, "Clear filters")
    assert page.inner_text("#count") == "Showing 25 of 300"


def test_filters_and_the_open_case_survive_reload_back_and_forward(opened):
    page = opened()
    page.select_option("#outcome", "lost")
    page.locator("#search").press_sequentially("013")
    page.click(".entry > summary")
    assert page.url.endswith("#outcome=lost&search=013&case=ORD-0133&of=refunds")
    page.reload()
    assert page.input_value("#outcome") == "lost"
    assert page.input_value("#search") == "013"
    assert open_ids(page) == ["ORD-0133"]
    page.go_back()
    assert listed_ids(page) == ["ORD-0133"]
    assert open_ids(page) == []
    page.go_back()
    assert page.input_value("#search") == ""
    assert page.inner_text("#count") == "Showing 12 of 12"
    page.go_back()
    assert page.input_value("#outcome") == ""
    page.go_forward()
    assert page.input_value("#outcome") == "lost"


def test_a_shared_address_shows_its_case_however_far_down_the_list(opened):
    page = opened(address="#case=ORD-0149&of=refunds")
    assert "refunds/suite.toml::ORD-0149" in page.inner_text(".case")
    assert is_on_screen(page, ".entry[open]")
    follow(page, "Cost", within="nav")
    assert is_on_screen(page, "#section-usage")
    assert open_ids(page) == ["ORD-0149"]


def test_a_lost_id_opens_its_case_and_back_returns_to_the_link(opened):
    page = opened()
    follow(page, "ORD-0028")
    assert open_ids(page) == ["ORD-0028"]
    assert is_on_screen(page, ".entry[open]")
    page.go_back()
    page.wait_for_function("() => scrollY === 0")
    follow(page, "7 more")
    assert page.inner_text("#count") == "Showing 12 of 12"
    assert is_on_screen(page, "#count")


def test_changes_and_clauses_lead_to_as_many_cases_as_they_count(opened):
    page = opened()
    follow(page, "passes a new value to check_window(order_id)")
    assert page.inner_text("#count") == "Showing 22 of 22"
    cells = page.locator("#section-coverage tbody tr").first.locator("td")
    for link, count in ((4, 1), (3, 3)):
        cells.nth(link).locator("a").click()
        assert page.inner_text("#count").endswith(f" of {cells.nth(count).inner_text()}")
    page.locator("#procedures summary").last.click()
    passage = page.locator("#procedures details[open] .passage", has_text="3. Check the return window")
    passage.get_by_role("link", name="of 150 pass").click()
    assert page.inner_text("#count") == "Showing 25 of 150"
    passage.get_by_role("link", name="14 misses left here").click()
    assert page.inner_text("#count") == "Showing 14 of 14"


def test_checks_first_differences_and_causes_lead_to_their_cases(opened):
    checks = ["a&b=c #1", "answer"]
    page = opened(
        run_of(
            [
                result("A", "wrong", failed_checks=checks, calls=[], reference_calls=[call("get")]),
                result("B", "wrong", failed_checks=["answer"]),
                result("C +%20", "error"),
            ]
        )
    )
    for words, expected in {"a&b=c #1 1": ["A"], "answer 2": ["A", "B"], "get not called": ["A"]}.items():
        follow(page, words)
        assert listed_ids(page) == expected
    follow(page, "refunds C +%20")
    assert open_ids(page) == ["C +%20"]


def spoken(status, *calls):
    steps = [{"role": "user", "text": "Hello"}]
    for made in calls:
        steps += [{"role": "assistant", "calls": [made]}, {"role": "tool", "text": "long " * 100}]
    steps.append({"role": "assistant", "text": status})
    return [result("A", status, calls=calls, transcript=steps, replies_digest=status)]


def test_transcripts_are_level_step_by_step_with_gaps_and_numbers(opened):
    old = spoken("passed", call("find"), call("get", id=1), call("get", id=2), call("pay", sum=5))
    new = spoken("wrong", call("find"), call("get", id=2), call("note"), call("pay", sum=6))
    page = opened(against(old, new), "#case=A")
    rows = page.locator(".pair").evaluate_all(
        """rows => rows.map(row => [...row.children].map(cell => ({
            label: cell.querySelector("small:not(.whose), em").innerText, top: cell.offsetTop })))"""
    )
    assert [[cell["label"] for cell in row] for row in rows] == [
        ["user", "user"],
        ["step 1", "step 1"],
        ["step 2", "no such call here"],
        ["step 3", "step 2"],
        ["no such call here", "step 3"],
        ["step 4", "step 4"],
        ["agent", "agent"],
    ]
    assert all(before["top"] == now["top"] for before, now in rows)
    assert page.inner_text(".jump") == "step 2: get not called"
    assert page.locator("mark").all_inner_texts() == ["5", "6"]
    assert page.locator(".step details:not([open])").count() == 8
    page.click(".jump")
    assert page.evaluate("document.activeElement.className") == "step call marked"


def test_trials_are_listed_under_their_case_and_one_that_passes_is_not_lost(opened):
    page = opened(against(results(["PPP", "PPP"]), results(["PWP", "PPP"], "new")), "#case=C-000")
    assert listed_ids(page) == ["C-000", "C-001"]
    assert page.locator(".entry[open] > summary .lost").count() == 1
    assert "2 of 3 passed, 3 of 3 in the baseline" in page.inner_text(".entry[open] > summary")
    assert page.inner_text(".trials [aria-current] b") == "trial 1"
    page.locator(".trials a").first.click()
    page.reload()
    assert page.inner_text(".trials [aria-current] b") == "trial 0"
    assert page.locator(".trials [aria-current] .chip, .side .chip").all_inner_texts() == ["passed"] * 3
    assert page.locator(".case .lost").count() == 0
    page.select_option("#outcome", "passed")
    assert listed_ids(page) == ["C-001"]


def test_misses_that_differ_only_in_the_answer_are_marked_and_can_be_filtered(opened):
    right = [call("get", id=1)]
    reply = [{"role": "assistant", "calls": right}, {"role": "assistant", "text": "No."}]
    misses = [
        result("A", "wrong", calls=[call("get", id=2)], reference_calls=right),
        result("B", "wrong", calls=right, reference_calls=right, transcript=reply),
        result("C", "wrong", calls=right),
    ]
    page = opened(run_of(misses))
    page.select_option("#outcome", "answer only")
    assert listed_ids(page) == ["B"]
    assert page.locator(".entry .chip").all_inner_texts() == ["wrong", "answer only"]
    page.click(".entry > summary")
    assert page.inner_text(".marked strong") == "only the answer differs"
    assert page.inner_text(".marked .text") == "No."


def test_an_exact_id_is_found_first(opened):
    page = opened(run_of([result("A-10", "wrong"), result("B", "wrong", reason="as A-1"), result("A-1")]))
    page.fill("#search", "a-1 ")
    assert listed_ids(page) == ["A-1", "A-10", "B"]


def test_at_phone_width_reasons_and_the_gate_are_whole(opened):
    page = opened(width=360)
    for selector in (".entry .reason", "#section-rates td[data-name=gate]"):
        page.locator(selector).first.scroll_into_view_if_needed()
        assert is_on_screen(page, selector)
    overflowing = "all => all.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator("html, .scrolls, .entry > summary, .reason").evaluate_all(overflowing) == 0
    page.click(".entry > summary")
    assert page.locator(".step.call:visible").count() == 4
    assert page.locator(".marked .whose").all_inner_texts() == ["Baseline", "This run"]


@pytest.mark.parametrize(
    "run", [None, against(results("PPPP"), results("WWWW", "new"))], ids=["mixed", "failing"]
)
def test_a_legend_has_the_marks_of_its_chart_and_no_others(opened, run):
    page = opened(run)
    looks = """all => all.map(mark => {
        const { fill, stroke } = getComputedStyle(mark);
        return [mark.classList[0], fill, mark.matches(".span") ? "" : stroke].join();
    })"""
    for chart in page.locator(".charts > section").all():
        marks = ":is(.now, .before, .span, .gate, .floor)"
        drawn = chart.locator(f":is(.bar, .plot) {marks}").evaluate_all(looks)
        assert set(chart.locator(f".legend {marks}").evaluate_all(looks)) == set(drawn)
    assert (
        page.locator(".bar small")
        .last.inner_text()
        .startswith("baseline 100.0%" if run else "baseline 90.7%")
    )


def test_text_from_the_address_stays_text(opened):
    text = "<img src=x>\u202e"
    view = dict.fromkeys(["check", "search", "case", "of", "trial", "at", "__proto__"], text)
    page = opened(address="#" + urlencode(view) + "&row=%E0%A4%A&outcome=constructor")
    assert page.input_value("#search") == text
    assert page.inner_text("#check option:checked") == r"<img src=x>\u202e (0)"
    assert page.inner_text("#absent") == r"No case here has the id <img src=x>\u202e."
    assert page.inner_text("#count") == "Showing 0 of 0"
    assert page.locator("img").count() == 0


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
        failed_checks=[HOSTILE],
        usage=Usage(1, cost=0.1),
        transcript=[{"role": "assistant", "text": HOSTILE, "calls": calls}],
    )
    suites = {HOSTILE: SuiteText(f"1. {HOSTILE}", {HOSTILE: HOSTILE}, [HOSTILE], [HOSTILE])}
    stale = replace(miss, case="b", status="stale")
    page = opened(run_of([miss, stale], suites=suites, failures=(HOSTILE,)), width=360)
    page.click("#section-checks a")
    page.click(".entry > summary")
    page.reload()
    assert page.inner_text(".step.assistant div") == AS_SHOWN
    assert page.title() == "Failed: SOP results"
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_empty_run_has_a_page(opened):
    assert opened(run_of()).inner_text("h1") == "No case ran"


def first_sides(data):
    return data["cases"][0]["trials"][0]["sides"]


def marked(run, root):
    data = case_list(run, root)
    steps = [[*side.get("calls", ()), *side.get("steps", ())] for side in first_sides(data)]
    return [[data["texts"][step["text"]] for step in side if "marked" in step] for side in steps]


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
    run = Policy(baseline=old).judge(new)
    assert marked(run, tmp_path) == [["P"], ["W"]]
    assert "answer only" in case_list(run, tmp_path)["cases"][0]["filters"]["outcome"]


def test_a_miss_stands_beside_a_trial_of_the_baseline_that_passed(tmp_path):
    before, _ = first_sides(case_list(against(results(["WP"]), results(["WW"], "new")), tmp_path))
    assert before["name"] == "Baseline, trial 1"


def test_results_of_calls_made_at_once_are_not_guessed_to_belong_to_one(tmp_path):
    calls = [call("a"), call("b")]
    steps = [
        {"role": "assistant", "calls": calls},
        {"role": "tool", "text": "b"},
        {"role": "tool", "text": "a"},
    ]
    (side,) = first_sides(case_list(run_of(results("P", calls=calls, transcript=steps)), tmp_path))
    assert [step["kind"] for step in side["steps"]] == ["call", "call", "tool", "tool"]


def test_missing_recordings_leave_the_calls(tmp_path):
    run = run_of(results("P", calls=[call("get")]), plan={"recordings": "gone"})
    (side,) = first_sides(case_list(run, tmp_path))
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
    answers = [data["texts"][side["steps"][-1]["text"]] for side in first_sides(data)]
    assert answers == ["<decision>approve</decision>", "<decision>deny</decision>"]
