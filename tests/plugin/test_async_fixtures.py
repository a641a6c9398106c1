"""Agents and tools that need the event loop of their fixtures, under pytest-asyncio and anyio."""

import pytest
from support.project import MODEL

ASYNCIO = ("-p", "pytest_asyncio.plugin", "-oasyncio_default_fixture_loop_scope=function")
ANYIO = ("-p", "anyio.pytest_plugin")
WORKER = """
    import asyncio, pytest

    @pytest.fixture(scope="session")
    def anyio_backend(): return "asyncio"

    {decorator}
    async def sop_agent({asks_for}):
        queue = asyncio.Queue()

        async def work():
            while True:
                task, reply = await queue.get()
                reply.set_result(answer(task))

        async def agent(task):
            reply = asyncio.get_running_loop().create_future()
            await queue.put((task, reply))
            return await reply

        worker = asyncio.create_task(work())
        yield agent
        worker.cancel()

    def answer(task):
        return "approve" if int(task.inputs["order_id"][1:]) % 2 else "escalate"
"""
ALL_PASS = dict.fromkeys(["A1", "A2", "A3"], "passed")


def write(project, arguments="", more=""):
    project.suite(cases=3)
    source = WORKER.format(decorator=f"@pytest_asyncio.fixture({arguments})", asks_for="") + more
    project.write("conftest.py", source.replace("asyncio, pytest", "asyncio, pytest, pytest_asyncio"))


def run(project, *args):
    # A hang then ends as an incomplete case.
    return project.run("--sop-agent=fixture", "--sop-timeout=10", *args)


@pytest.mark.parametrize("arguments", ["", "loop_scope='session'", "scope='session', loop_scope='session'"])
def test_an_agent_awaits_a_worker_that_its_fixture_started(project, arguments):
    # This fixture runs later and on another loop, which the agent must not be given.
    write(project, arguments, "\n    @pytest_asyncio.fixture(autouse=True)\n    async def other(): pass")
    assert run(project, *ASYNCIO).statuses == ALL_PASS


@pytest.mark.parametrize("scope", ["function", "session"])
def test_the_same_under_anyio(project, scope):
    project.suite(cases=3)
    decorator = f"@pytest.fixture(scope={scope!r})"
    project.write("conftest.py", WORKER.format(decorator=decorator, asks_for="anyio_backend"))
    assert run(project, *ANYIO).statuses == ALL_PASS


def test_an_async_test_and_a_fixture_in_a_class(project):
    project.suite(cases=1)
    project.write(
        "test_it.py",
        """
        import asyncio, pytest
        @pytest.mark.sop("orders")
        class TestIt:
            @pytest.fixture
            async def sop_agent(self):
                async def agent(task):
                    self.agents_loop = asyncio.get_running_loop()
                    return "approve"
                return agent
            async def test_it(self, sop_run):
                assert self.agents_loop is asyncio.get_running_loop()
        """,
    )
    run(project, *ASYNCIO, "--asyncio-mode=auto", "test_it.py").assert_outcomes(passed=1)


def test_a_tool_and_the_state_get_the_loop_of_a_fixture_that_they_ask_for(project):
    project.suite(cases=1)
    project.write(
        "conftest.py",
        """
        import asyncio, pytest, pytest_asyncio
        @pytest_asyncio.fixture
        async def connection():
            loop = asyncio.get_running_loop()
            async def query():
                assert asyncio.get_running_loop() is loop
                return {"amount": 50}
            return query
        @pytest.fixture
        def sop_tools(connection):
            async def get_order(order_id: str): return await connection()
            return [get_order]
        @pytest.fixture
        def sop_state(connection): return connection
        """,
    )
    assert project.run(MODEL, *ASYNCIO).statuses == {"A1": "passed"}


def test_cases_that_share_a_loop_run_one_at_a_time(project):
    write(project, "scope='session', loop_scope='session'")
    result = run(project, *ASYNCIO, "--sop-concurrency=3")
    assert result.statuses == ALL_PASS
    assert "they would share the event loop of sop_agent" in result.text


def test_a_task_that_the_agent_leaves_does_not_reach_the_next_case(project):
    write(project, "scope='session', loop_scope='session'", "\n    left = []")
    leave = "assert all(task.done() for task in left); left.append(asyncio.create_task(asyncio.sleep(60)))"
    project.edit("conftest.py", "await queue.put", f"{leave}; await queue.put")
    assert run(project, *ASYNCIO).statuses == ALL_PASS


@pytest.mark.parametrize(
    ("arguments", "later"), [("", "stale"), ("scope='session', loop_scope='session'", "error")]
)
def test_a_workers_model_call_is_recorded_and_a_stale_one_does_not_hang(project, server, arguments, later):
    write(project, arguments, "\n    from support.own_agents import hello\n    import anthropic")
    server.script = lambda request: "fine"
    call = "await anthropic.AsyncAnthropic().messages.create(**hello('old'))"
    project.edit("conftest.py", "reply.set_result", f"{call}; reply.set_result")
    assert run(project, *ASYNCIO).calls == 3
    assert run(project, *ASYNCIO, "--sop-record=none").statuses == ALL_PASS
    project.edit("conftest.py", "'old'", "'a new prompt'")
    result = project.run(
        "--sop-agent=fixture", *ASYNCIO, "--sop-record=none", "-ppytest_timeout", "--timeout=30"
    )
    assert result.statuses == {"A1": "stale", "A2": later, "A3": later}
    assert "pytest-timeout" not in "".join(result.reasons.values())
