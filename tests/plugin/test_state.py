"""``sop_state``: a team's own database as the state of a case."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.project import MODEL

from pytest_sopbench.plugin.overrides import Overrides

AGENT = "--sop-agent=shop:agent"
SHOP = """
    import os, sqlite3, time

    def connect():
        return sqlite3.connect(os.environ.get("SHOP_DB", "shop.db"), isolation_level=None)

    def refund(order_id: str):
        connect().execute("update orders set refunded = 1 where id = ?", [order_id])

    def agent(task):
        if task.inputs["order_id"] == "A1":
            task.tools.wrap(refund)("A1")
        return "done"
"""
CONFTEST = """
    import pytest, shop

    @pytest.fixture
    def db():
        db = shop.connect()
        db.execute("create table if not exists orders (id, amount, refunded)")
        db.execute("insert into orders values ('A1', 50, 0), ('A2', 500, 0)")
        yield db
        db.execute("delete from orders")

    @pytest.fixture
    def sop_state(db):
        def read():
            rows = db.execute("select * from orders")
            return {"orders": {id: {"amount": amount, "refunded": refunded} for id, amount, refunded in rows}}
        return read
"""
CASES = 'order_id,after\nA1,"{""orders"": {""A1"": {""refunded"": 1}}}"\nA2,\n'
TOOLS = """
    from pytest_sopbench import Context, tool

    @tool
    def pay(ctx: Context, order_id: str):
        ctx.state["orders"][order_id]["refunded"] = 1
"""
REFERENCE = """
    def agent(task):
        if task.inputs["order_id"] == "A1":
            task.tools.call("pay", {"order_id": "A1"})
        return "done"
"""
BOTH_PASS = {"A1": "passed", "A2": "passed"}


@pytest.fixture
def shop(project):
    project.write("shop.py", SHOP)
    project.write("conftest.py", CONFTEST)
    project.write("orders/sop.md", "1. Refund an order of 100 or less.")
    project.write("orders/cases.csv", CASES)
    toml = 'id = "order_id"\ninputs = ["order_id"]\noutputs = []\nagent_tools = ["refund"]\n'
    project.write("orders/suite.toml", f'{toml}expected_state = "after"\n')
    return project


@pytest.fixture
def with_reference(shop):
    shop.edit("orders/suite.toml", '"after"', '"reference"')
    shop.write("orders/tools.py", TOOLS)
    shop.write("orders/reference.py", REFERENCE)
    return shop


def test_the_expected_changes_are_laid_over_the_database_as_it_was(shop):
    result = shop.run(AGENT)
    assert result.statuses == BOTH_PASS
    # Doing nothing passes only the second case, and the floor knows it.
    assert [bool(entry.get("constant")) for entry in result.report["results"]] == [False, True]
    shop.edit("shop.py", '(refund)("A1")', '(refund)(order_id="A2")')
    result = shop.run(AGENT)
    assert "state.orders.A1.refunded: expected 1, got 0" in result.reasons["A1"]
    assert "state.orders.A2.refunded: expected 0, got 1" in result.reasons["A1"]


@pytest.mark.parametrize("args", [[], ["-k", "second"], ["test_it.py"], ["--sop-concurrency=2"]])
def test_every_test_reads_the_state_that_the_case_left(shop, args):
    body = 'assert sop_run.state["orders"]["A1"]["refunded"] == (sop_case.id == "A1")'
    tests = [f"def test_{name}(sop_run, sop_case): {body}" for name in ("first", "second")]
    shop.write("test_it.py", "\n".join(["import pytest", 'pytestmark = pytest.mark.sop("orders")', *tests]))
    result = shop.run(AGENT, *args)
    assert result.ret == 0
    assert result.statuses == BOTH_PASS


def test_a_function_that_returns_the_live_data_is_copied(shop):
    shop.write(
        "shop.py", "DB = {'orders': {}}\ndef agent(task):\n    DB['orders']['x'] = 1\n    return 'done'"
    )
    shop.write("conftest.py", "import pytest, shop\n@pytest.fixture\ndef sop_state(): return lambda: shop.DB")
    assert "state.orders.x" in shop.run(AGENT, "-k", "A2").reasons["A2"]


@pytest.mark.parametrize(("limit", "status"), [(100, "passed"), (10, "wrong")])
def test_a_predicate_gets_the_first_state(shop, limit, status):
    shop.edit(
        "orders/suite.toml", '"after"\n', '"after"\n[[rules]]\ncall = "refund"\nonly_if = "limits:due"\n'
    )
    shop.write(
        "orders/limits.py",
        f"""
        from pytest_sopbench.constraints import predicate
        @predicate
        def due(now):
            order = now.state["orders"][now.arguments["order_id"]]
            return order["amount"] <= {limit} and not order["refunded"]
        """,
    )
    assert shop.run(AGENT).statuses["A1"] == status


def test_the_reference_works_on_a_copy_of_the_database(with_reference):
    assert with_reference.run(AGENT).statuses == BOTH_PASS
    assert with_reference.run("--sop-agent=reference").statuses == BOTH_PASS
    with_reference.edit("shop.py", '== "A1"', '== "never"')
    assert with_reference.run(AGENT).statuses == {"A1": "wrong", "A2": "passed"}


def test_a_reference_that_changes_the_database_is_an_error_before_the_model_is_paid(with_reference):
    change = 'ctx.state["orders"][order_id]["refunded"] = 1'
    with_reference.edit("orders/tools.py", change, "import shop; shop.refund(order_id)")
    result = with_reference.run(MODEL, "-k", "A1")
    assert result.statuses == {"A1": "error"}
    assert "changed while the reference agent ran" in result.reasons["A1"]
    assert result.calls == 0


def test_a_change_to_the_copy_is_never_overlooked(with_reference):
    with_reference.edit(
        "shop.py", '    return "done"', '    task.tools.call("pay", {"order_id": "A2"})\n    return "done"'
    )
    result = with_reference.run(AGENT)
    assert result.statuses == {"A1": "error", "A2": "wrong"}
    assert "changed both ctx.state and the database" in result.reasons["A1"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{}", "fixture returned a dict. Return a function"),
        ("lambda: 1 / 0", "raised ZeroDivisionError: division by zero (conftest.py, line 3)"),
        ("lambda: pytest.skip()", "raised Skipped"),
        ("lambda: None", "returned a NoneType. Return a dict"),
        ("lambda: {'rows': [object()]}", "must return JSON values: it holds a object"),
    ],
)
def test_a_state_that_cannot_be_read_is_an_error(shop, value, message):
    shop.write("conftest.py", f"import pytest\n@pytest.fixture\ndef sop_state(): return {value}")
    result = shop.run(AGENT)
    assert result.statuses == {"A1": "error", "A2": "error"}
    assert message in result.reasons["A2"]


def test_an_async_function_with_decimals_and_dates(project):
    project.suite(cases=1)
    project.write(
        "test_it.py",
        """
        import datetime, decimal, pytest
        @pytest.fixture
        def sop_state():
            async def read(): return {7: [decimal.Decimal("42.50"), datetime.date(2025, 1, 2)]}
            return read
        @pytest.mark.sop("orders")
        def test_it(sop_run): assert sop_run.state == {"7": [42.5, "2025-01-02"]}
        """,
    )
    project.run("--sop-agent=reference", "test_it.py").assert_outcomes(passed=1)


@pytest.mark.parametrize("logs", [False, True], ids=["alone", "beside a change of the agent's"])
def test_a_change_that_a_replayed_request_no_longer_makes_is_an_error(shop, logs):
    changed = []

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            changed.append((shop.path / "refunded").touch())
            self.send_response(204)
            self.end_headers()

    state = "lambda: {'shop': {name: os.path.exists(name) for name in ('refunded', 'logged')}}"
    shop.write("conftest.py", f"import os, pytest\n@pytest.fixture\ndef sop_state(): return {state}")

    def run(*args):
        for name in ("refunded", "logged"):
            (shop.path / name).unlink(missing_ok=True)
        return shop.run(AGENT, "-k", "A2", *args)

    with HTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        host = f"127.0.0.1:{service.server_port}"
        post = f"urllib.request.urlopen('http://{host}/refund', b'')"
        if logs:
            post = f"(open('logged', 'w').close() or {post})"
        shop.write("shop.py", f"import urllib.request\ndef agent(task): return str({post}.status)")
        assert run().statuses == {"A2": "wrong"}
        assert "Name that service with --sop-unrecorded-host" in run("--sop-record=none").reasons["A2"]
        assert len(changed) == 1
        assert run("--sop-record=none", f"--sop-unrecorded-host={host}").statuses == {"A2": "wrong"}
        service.shutdown()


def test_a_recording_from_before_sop_state_cannot_show_that_a_service_changed_nothing(shop):
    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(204)
            self.end_headers()

    def run(mode):
        return shop.run(AGENT, "-k", "A2", f"--sop-record={mode}")

    with HTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        post = f"urllib.request.urlopen('http://127.0.0.1:{service.server_port}/refund', b'')"
        shop.write("shop.py", f"import urllib.request\ndef agent(task): return str({post}.status)")
        fixture = "import pytest\n@pytest.fixture\ndef sop_state(): return {}"
        shop.write("conftest.py", fixture.format("None"))
        run("all")
        shop.write("conftest.py", fixture.format("lambda: {'refunded': False}"))
        assert "had no sop_state to tell" in run("none").reasons["A2"]
        live = run("all").statuses
        assert run("none").statuses == live == {"A2": "passed"}
        service.shutdown()


def test_cases_never_overlap_in_one_process(project, server):
    project.suite()
    project.write(
        "conftest.py", "import pytest\n@pytest.fixture(scope='session')\ndef sop_state(): return dict"
    )
    result = project.run(MODEL, "--sop-concurrency=4")
    assert result.ret == 0
    assert server.most_at_once == 1
    assert result.text.count("they would share the database") == 1


MEETING = """
    import pathlib, time

    def agent(task):
        mine = pathlib.Path(task.inputs["order_id"] + ".running")
        mine.touch()
        for _ in range(25):
            if len(list(pathlib.Path().glob("*.running"))) > 1:
                return "met"
            time.sleep(0.02)
        mine.unlink()
        return "alone"
"""


def test_workers_take_turns(project):
    project.suite()
    project.write("orders/cases.csv", "order_id,amount,decision\nA1,1,alone\nA2,1,alone\n")
    project.write("shop.py", MEETING)
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef sop_state(): return dict")
    assert project.run(AGENT, "-n2", "--sop-record=none").statuses == BOTH_PASS


@pytest.mark.slow
@pytest.mark.parametrize(("asks_for", "may_share"), [("", True), ("worker_id", False), ("tmp_path", False)])
def test_a_database_for_each_worker_needs_no_turns(project, asks_for, may_share):
    item = project.pytester.getitem(
        f"""
        import pytest
        @pytest.fixture
        def db({asks_for}): pass
        @pytest.fixture
        def sop_state(db): pass
        def test_func(sop_state): pass
        """
    )
    assert Overrides(item).may_share_a_database is may_share
