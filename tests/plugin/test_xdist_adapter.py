"""Each private interface of pytest-xdist that we use. A failure here means that xdist has changed it."""

import pytest

CONFTEST = """
    import pytest
    from pytest_sopbench.plugin import xdist_adapter

    def pytest_configure(config):
        if not xdist_adapter.is_worker(config):
            print("has workers:", xdist_adapter.has_workers(config))
            channel = xdist_adapter.WorkerChannel({"word": "hello"}, lambda text: print("received:", text))
            config.pluginmanager.register(channel)

    def pytest_collection_finish(session):
        if xdist_adapter.is_worker(session.config):
            xdist_adapter.send_at_exit(session.config, xdist_adapter.from_controller(session.config)["word"])

    def pytest_runtest_logreport(report):
        if report.failed:
            print("crash report:", xdist_adapter.is_crash_report(report))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(session):
        try:
            return (yield)
        except (KeyboardInterrupt, session.Failed) as ending:
            if not xdist_adapter.is_worker(session.config):
                print("ctrl-c:", xdist_adapter.is_ctrl_c(ending))
            raise
"""


@pytest.mark.parametrize(
    ("body", "args", "lines"),
    [
        ("raise KeyboardInterrupt", [], ["has workers: False", "ctrl-c: True"]),
        ("raise KeyboardInterrupt", ["-n1"], ["ctrl-c: True"]),
        ("import os; os._exit(1)", ["-n1", "--max-worker-restart=0"], ["crash report: True"]),
        (
            "assert 0",
            ["-n1", "-x"],
            ["has workers: True", "crash report: False", "received: hello", "ctrl-c: False"],
        ),
    ],
)
def test_what_the_controller_learns_of_a_worker(project, body, args, lines):
    project.write("conftest.py", CONFTEST)
    project.write("test_it.py", f"def test_it(): {body}")
    text = project.run(*args, subprocess=True).text
    for line in lines:
        assert line in text
