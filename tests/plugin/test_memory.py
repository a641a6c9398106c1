"""What a run does to the garbage collector, and leaves for it."""

import gc

from support.own_agents import NONE
from support.project import MODEL

COUNTS_GATEWAYS = """
    import gc, pathlib, pytest
    from pytest_sopbench.llm.gateway import Gateway

    def gateways():
        return sum(type(found) is Gateway for found in gc.get_objects())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop():
        before = gateways()
        gc.disable()
        try:
            return (yield)
        finally:
            pathlib.Path("left").write_text(str(gateways() - before))
            gc.enable()
"""


def test_a_replayed_case_is_freed_when_it_ends(project):
    project.suite(cases=6)
    project.run(MODEL)
    project.write("conftest.py", COUNTS_GATEWAYS)
    assert project.run(MODEL, NONE).ret == 0
    assert int((project.path / "left").read_text()) <= 1


def test_cases_run_under_the_usual_thresholds_of_the_collector(project):
    project.suite(cases=1)
    project.write("mine.py", "import gc\ndef agent(task): return {'decision': gc.get_threshold()[0]}")
    usual = gc.get_threshold()
    gc.set_threshold(700, 10, 10)
    try:
        assert "got 700" in project.run("--sop-agent=mine:agent").reasons["A1"]
        assert gc.get_threshold() == (700, 10, 10)
    finally:
        gc.set_threshold(*usual)
