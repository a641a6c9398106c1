"""Each private interface of pytest that we use. A failure here means that pytest has changed it."""

import unittest

import pytest

from pytest_sopbench.core.errors import RunStopped, interruption, is_a_skip
from pytest_sopbench.plugin import pytest_adapter

CONFTEST = """
    import pytest
    @pytest.fixture(scope="session")
    def db(): pass
    @pytest.fixture(autouse=True)
    def always(): pass
"""
TESTS = """
    import pytest
    @pytest.fixture(params=[10, pytest.param(20, id="twenty")], ids=lambda size: f"size{size}")
    def db(db, request): return request.param
    @pytest.mark.parametrize("word", ["a"])
    def test_it(db, word): pass
    def test_plain(): pass
"""
ONE_PASSES_AND_TWO_FAIL = """
    def test_a(): raise OSError("no database")
    def test_b(): raise OSError("no queue")
    def test_c(): pass
"""


@pytest.fixture
def run(project):
    """Run these tests with these functions as hooks."""

    def run(source, *args, **hooks):
        project.write("test_it.py", source)
        plugin = type("Hooks", (), {name: staticmethod(hook) for name, hook in hooks.items()})
        return project.pytester.runpytest_inprocess(*args, plugins=[plugin()])

    return run


@pytest.fixture
def items(project, run):
    project.write("conftest.py", CONFTEST)
    found = []
    run(TESTS, pytest_itemcollected=lambda item: found.append(item))
    return found


def test_a_fixtures_definitions_come_with_the_nearest_last(items):
    outer, inner = pytest_adapter.fixture_definitions(items[0])["db"]
    assert outer.scope == "session"
    assert outer.module == "conftest"
    assert ".py" not in outer.node_id
    assert inner.name == "db"
    assert inner.scope == "function"
    assert inner.requests == ("db", "request")
    assert inner.node_id == "test_it.py"
    assert not inner.is_direct_parameter


def test_two_tests_that_share_a_definition_get_equal_ones(items):
    first, last = (pytest_adapter.fixture_definitions(items[index])["always"] for index in (0, -1))
    assert first == last


def test_a_fixtures_params_and_their_ids(items):
    db = pytest_adapter.fixture_definitions(items[0])["db"][-1]
    assert db.param_values() == [10, 20]
    assert db.param_id(0) == "size10"
    assert db.param_id(1) == "twenty"


def test_an_argument_of_parametrize_is_no_fixture_of_the_users(items):
    assert pytest_adapter.fixture_definitions(items[0])["word"][-1].is_direct_parameter


def test_the_items_of_one_function_share_a_key(items):
    first, second, plain = map(pytest_adapter.fixtures_key, items)
    assert first == second
    assert first != plain


def test_implicit_fixtures_are_those_that_are_no_arguments(items):
    assert pytest_adapter.implicit_fixtures(items[0]) == ["always"]


def test_an_items_parameters(items):
    assert pytest_adapter.parameters(items[1]) == {"db": 20, "word": "a"}
    assert pytest_adapter.parameter_index(items[1], "db") == 1
    assert pytest_adapter.parameters(items[2]) == {}


def test_fixtures_can_be_added_and_dropped_and_the_parameters_stay(run):
    seen = {}

    def generate(metafunc):
        pytest_adapter.add_fixtures(metafunc, ["added"])
        metafunc.parametrize("added", [2], indirect=True)
        metafunc.parametrize("unwanted", [1], indirect=True)
        pytest_adapter.drop_fixtures(metafunc, ["unwanted"])

    def call(item):
        seen.update(values=dict(pytest_adapter.fixture_values(item)), given=pytest_adapter.parameters(item))

    source = """
        import pytest
        @pytest.fixture
        def wanted(): return "here"
        @pytest.fixture
        def unwanted(): raise OSError
        @pytest.mark.usefixtures("unwanted")
        def test_it(wanted): pass
    """
    run(source, pytest_generate_tests=generate, pytest_runtest_call=call).assert_outcomes(passed=1)
    assert seen["values"] == {"wanted": "here"}
    assert seen["given"] == {"added": 2, "unwanted": 1}


def test_a_test_can_be_placed_in_another_file(project, run):
    places = []
    run(
        "def test_it(): pass",
        pytest_generate_tests=lambda metafunc: pytest_adapter.place_in(
            metafunc.function, project.write("suite.toml", "")
        ),
        pytest_runtest_logstart=lambda location: places.append(location),
    )
    assert places == [("suite.toml", 0, "test_it")]


@pytest.mark.parametrize(("change", "status"), [(-1, 1), (-2, 0)])
def test_the_failure_count_decides_the_exit_status(run, change, status):
    @pytest.hookimpl(wrapper=True)
    def loop(session):
        outcome = yield
        pytest_adapter.add_to_failure_count(session, change)
        return outcome

    assert run(ONE_PASSES_AND_TWO_FAIL, pytest_runtestloop=loop).ret == status


def test_a_session_can_be_stopped_after_an_item(run):
    @pytest.hookimpl(wrapper=True)
    def loop():
        with pytest.raises(pytest_adapter.SessionFailed, match="enough") as caught:
            yield
        raise caught.value

    def call(item):
        pytest_adapter.stop_after_this_item(item.session, "enough")

    result = run("def test_a(): pass\ndef test_b(): pass", pytest_runtest_call=call, pytest_runtestloop=loop)
    result.assert_outcomes(passed=1)
    assert result.ret == 1


def test_the_summary_can_list_fewer_failures_than_it_counts(run):
    messages = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def summary(terminalreporter):
        failed = pytest_adapter.reports_in(terminalreporter, "failed")
        messages.extend(map(pytest_adapter.crash_message, failed))
        with pytest_adapter.listing_only(terminalreporter, "failed", failed[:1]):
            yield

    result = run(ONE_PASSES_AND_TWO_FAIL, pytest_terminal_summary=summary)
    result.assert_outcomes(passed=1, failed=2)
    assert messages == ["OSError: no database", "OSError: no queue"]
    assert "no database" in result.stdout.str()
    assert "no queue" not in result.stdout.str()


def test_capture_can_be_lifted(run):
    def call(item):
        print("captured")
        with pytest_adapter.capture_disabled(item.config):
            print("at once")

    text = run("def test_it(): pass", pytest_runtest_call=call).stdout.str()
    assert "at once" in text
    assert "captured" not in text


@pytest.mark.parametrize("kind", [pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest])
def test_every_kind_of_skip_is_recognised(kind):
    assert is_a_skip(kind("why"))


def test_a_plain_failure_is_no_skip_and_no_interruption():
    assert not is_a_skip(pytest.fail.Exception("why"))
    assert interruption(pytest.fail.Exception("why")) is None


def test_pytest_exit_is_recognised():
    with pytest.raises(pytest.exit.Exception) as caught:
        pytest.exit("no database")
    assert isinstance(interruption(caught.value), RunStopped)


def test_the_limit_of_pytest_timeout_is_recognised(project):
    project.suite(cases=1)
    # The agent sends the limit's signal itself, so that the test need not wait for it.
    project.write("app.py", "import signal\ndef agent(task): signal.raise_signal(signal.SIGALRM)")
    result = project.run("--sop-agent=app:agent", "-p", "pytest_timeout", "--timeout=60")
    assert result.statuses == {"A1": "error"}
    assert "pytest-timeout ended the case" in result.reasons["A1"]


def test_a_fixtures_function_can_be_decorated_and_a_method_stays_bound(run):
    @pytest.hookimpl(wrapper=True)
    def setup(fixturedef):
        if pytest_adapter.definition_of(fixturedef).name != "word":
            return (yield)
        with pytest_adapter.decorating(fixturedef, lambda function: lambda *args: [function(*args)]):
            return (yield)

    source = """
        import pytest
        @pytest.fixture
        def word(): return "a"
        def test_it(word): assert word == ["a"]
        class TestIt:
            @pytest.fixture
            def word(self): return self
            def test_it(self, word): assert word == [self]
    """
    run(source, pytest_fixture_setup=setup).assert_outcomes(passed=2)


def test_the_debugger_can_be_sent_to_another_exception(run):
    with pytest.raises(KeyError) as caught:
        {}["absent"]
    seen = []

    @pytest.hookimpl(wrapper=True)
    def makereport(call):
        report = yield
        if call.when == "call":
            pytest_adapter.debug_at(call, caught)
        return report

    hooks = {
        "pytest_runtest_makereport": makereport,
        "pytest_exception_interact": lambda call: seen.append(call.excinfo),
    }
    run("def test_it(): pass", **hooks)
    assert seen == [caught]
