import json
from collections import Counter
from pathlib import Path

import pytest

from pytest_sopbench.authoring.linting import review
from pytest_sopbench.loaders.anchors import bundled_suites
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import run_offline
from sop_suites.regenerate import generated_files

SUITES = bundled_suites()
WORKED = {path.stem: path for path in sorted(Path(__file__).with_name("worked").glob("*.json"))}


@pytest.mark.parametrize("name", SUITES)
def test_the_reference_passes_every_case_and_no_constant_answer_does_well(name):
    suite = load_native(SUITES[name])
    results = [run_offline(suite, case, suite.reference())[1] for case in suite.cases]
    assert [(each.case, each.reason) for each in results if each.status != "passed"] == []
    constants = Counter(each.constant for each in results if each.constant)
    assert max(constants.values(), default=0) <= 0.35 * len(results)
    assert len(suite.sop.split()) >= 500


@pytest.mark.parametrize("name", SUITES)
def test_check_finds_nothing(name):
    assert review(load_native(SUITES[name])).findings == ()


@pytest.mark.parametrize("name", SUITES)
def test_cases_regenerate_byte_for_byte(name):
    folder = SUITES[name].parent
    files = generated_files(folder)
    assert files
    assert [file for file, content in files.items() if (folder / file).read_bytes() != content] == []


@pytest.mark.parametrize("name", WORKED)
def test_answers_worked_from_the_procedure_alone_agree_with_the_labels(name):
    suite = load_native(SUITES[name])
    answers = json.loads(WORKED[name].read_text(encoding="utf-8"))["answers"]
    worked = [case for case in suite.cases if case.id in answers]
    statuses = [
        run_offline(suite, case, lambda task, case=case: answers[case.id])[1].status for case in worked
    ]
    assert statuses == ["passed"] * 20


def test_the_twelve_domains_have_their_size():
    suites = [load_native(SUITES[name]) for name in WORKED]
    assert len(suites) == 12
    assert sum(len(suite.cases) for suite in suites) >= 2000
    assert all(len(suite.cases) >= 150 and len(suite.tools(suite.cases[0]).specs) >= 5 for suite in suites)
