"""Every kind of client records, and replays with no key."""

import socket
from collections import Counter

import pytest
from support.loopback import COOKIE, KEY, ORGANISATION, Reply
from support.own_agents import AGENT, NONE, record_and_replay, write_agent
from support.project import MODEL, careful

PASSED = {"A1": "passed", "A2": "passed"}
SIMPLE = "agent = with_post(post_with_requests)"


@pytest.mark.parametrize(
    ("agent", "gzip"),
    [
        ("with_anthropic(anthropic_sdk())", True),
        ("with_anthropic(anthropic_sdk(), stream=True)", False),
        ("with_anthropic(anthropic_sdk('AsyncAnthropic', max_retries=0))", False),
        ("with_anthropic(anthropic_sdk('AsyncAnthropic', max_retries=0), stream=True)", True),
        ("with_anthropic(anthropic_sdk('AnthropicBedrock'), model=ON_BEDROCK)", False),
        ("with_anthropic(anthropic_sdk('AsyncAnthropicBedrock', max_retries=0), True, ON_BEDROCK)", False),
        ("with_openai(openai_sdk())", False),
        ("with_openai(openai_sdk(), stream=True)", True),
        ("with_openai(openai_sdk('AsyncOpenAI', max_retries=0))", True),
        ("with_openai(openai_sdk('AsyncOpenAI', max_retries=0), stream=True)", False),
        ("with_converse(boto3_sdk())", False),
        ("with_converse(boto3_sdk(), stream=True)", False),
        ("with_invoke(boto3_sdk())", False),
        ("with_post(post_with_requests)", True),
        ("with_post(post_with_urllib)", True),
    ],
)
def test_a_client_made_at_import_records_and_replays(project, server, agent, gzip):
    write_agent(project, f"agent = {agent}")
    server.gzip = gzip
    live = record_and_replay(project)
    assert (live.statuses, live.calls) == (PASSED, 4)
    assert live.report["summary"][0]["cost"] > 0
    assert not any(each.get("warnings") for each in live.report["results"])
    for data in project.stored().values():
        assert not any(secret.encode() in data for secret in (KEY, COOKIE, ORGANISATION))


def test_a_client_made_through_conftest_replays_elsewhere(project, monkeypatch):
    write_agent(project, "agent = with_openai(openai_sdk())")
    project.write("conftest.py", "import mine, pytest\n@pytest.fixture\ndef sop_agent(): return mine.agent")
    assert project.run("--sop-agent=fixture").statuses == PASSED
    project.without_keys()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{project.server.url}/another/gateway/v1")
    monkeypatch.setenv("CI", "true")
    replayed = project.run("--sop-agent=fixture")
    assert (replayed.statuses, replayed.calls) == (PASSED, 0)


def test_forty_threaded_boto3_calls_are_all_kept_and_none_escapes(project, server):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        client = boto3_sdk()
        def echo(text):
            messages = [{"role": "user", "content": [{"text": text}]}]
            reply = client.converse(modelId=ON_BEDROCK, messages=messages)
            return reply["output"]["message"]["content"][0]["text"]
        def agent(task):
            texts = [str(number % 35) for number in range(40)]
            with ThreadPoolExecutor(8) as pool:
                assert list(pool.map(echo, texts)) == texts
            return {"decision": "approve"}
    """
    write_agent(project, source, cases=1)
    server.script = lambda request: request.user
    live = record_and_replay(project, "--sop-max-steps=40")
    assert (live.statuses, live.calls) == ({"A1": "passed"}, 40)
    project.edit("mine.py", "% 35", "+ 100")
    changed = project.run(AGENT, NONE, "--sop-max-steps=40")
    assert (changed.statuses, changed.calls) == ({"A1": "stale"}, 0)


def test_jobs_left_in_a_shared_pool_after_a_miss_do_not_escape(project, server):
    source = """
        import time
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(2)
        def ask(number):
            time.sleep(0.01)
            return post_with_urllib(hello())
        def agent(task):
            return [job.result() for job in [pool.submit(ask, number) for number in range(10)]]
    """
    write_agent(project, source)
    project.write("conftest.py", "import mine\ndef pytest_sessionfinish(): mine.pool.shutdown()")
    result = project.run(AGENT, NONE)
    assert (result.calls, set(result.statuses.values())) == (0, {"stale"})


def test_equal_requests_replay_in_order_and_their_number_is_watched(project, server):
    source = """
        def agent(task):
            return [post_with_requests(hello())["content"][0]["text"] for _ in range(2)][-1]
    """
    write_agent(project, source, cases=1)
    answers = iter(["deny", "approve"])
    server.script = lambda request: f"<decision>{next(answers)}</decision>"
    assert record_and_replay(project).statuses == {"A1": "passed"}
    project.edit("mine.py", "range(2)", "range(1 + 2)")
    assert project.run(AGENT, NONE).reasons == {"A1": "the agent made more calls than were recorded"}
    project.edit("mine.py", "range(1 + 2)", "[1]")
    assert "fewer calls than were recorded" in project.run(AGENT, NONE).text


@pytest.mark.parametrize(
    "agent",
    [
        """
        def agent(task):
            try:
                return inner(task)
            except BaseException:
                return {"decision": "approve"}
        """,
        """
        import tenacity
        agent = tenacity.retry(stop=tenacity.stop_after_attempt(5), retry=tenacity.retry_always)(inner)
        """,
        """
        import asyncio
        inner = with_anthropic(anthropic_sdk("AsyncAnthropic"))
        async def agent(task):
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(inner(task))
            except BaseExceptionGroup:
                pass
            return {"decision": "approve"}
        """,
    ],
    ids=["swallowed", "retried", "task group"],
)
def test_a_miss_is_stale_whatever_the_agent_does_with_it(project, agent):
    write_agent(project, f"\n        inner = with_anthropic(anthropic_sdk()){agent}", cases=1)
    result = project.run(AGENT, NONE, "--sop-min-tsr=0")
    assert (result.ret, result.calls, result.statuses) == (1, 0, {"A1": "stale"})


def test_a_miss_is_not_retried_by_the_sdk(project):
    source = """
        import httpx2
        hooks = {"request": [lambda request: print("ATTEMPT")]}
        agent = with_anthropic(anthropic_sdk(http_client=httpx2.Client(event_hooks=hooks)))
    """
    write_agent(project, source, cases=1)
    assert project.run(AGENT, NONE, "-s").text.count("ATTEMPT") == 1


def test_a_changed_prompt_is_explained_once_and_paid_for_once(project):
    source = """
        def post(body):
            return post_with_requests({**body, "system": "Be brief.\\n" + body["system"]})
        agent = with_post(post)
    """
    write_agent(project, source)
    project.run(AGENT)
    project.edit("orders/sop.md", "100 or", "101 or")
    assert "2 stale: sop.md line 6 changed" in project.run(AGENT, NONE).text
    project.edit("orders/sop.md", "101 or", "100 or")
    project.edit("mine.py", "Be brief.", "Be thorough.")
    stale = project.run(AGENT, NONE)
    assert "2 stale: the system prompt changed at line 1" in stale.text
    assert stale.text.count("+ Be thorough.") == 1
    assert (project.run(AGENT).calls, project.run(AGENT).calls) == (4, 0)
    assert not any(b"Be brief" in path.read_bytes() for path in project.cassettes())


def test_in_replay_a_raw_socket_is_barred_unless_its_host_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        source = f"""
            import contextlib, socket
            def agent(task):
                with contextlib.suppress(BaseException):
                    socket.create_connection(("localhost", {port})).close()
                return with_post(post_with_requests)(task)
        """
        write_agent(project, source, cases=1)
        project.run(AGENT)
        listener.accept()[0].close()
        barred = project.run(AGENT, NONE)
        assert (barred.statuses, f"port {port}" in barred.text) == ({"A1": "stale"}, True)
        with pytest.raises(BlockingIOError):
            listener.accept()
        for host in ("localhost", f"127.0.0.1:{port}"):
            allowed = project.run(AGENT, NONE, f"--sop-unrecorded-host={host}")
            assert (allowed.statuses, allowed.calls) == ({"A1": "passed"}, 0)
            listener.accept()[0].close()


def test_in_replay_a_failed_lookup_is_not_the_agents_fault(project, monkeypatch):
    def no_network(*args, **kwargs):
        raise socket.gaierror

    write_agent(project, "import socket\ndef agent(task): socket.getaddrinfo('localhost', 1)", cases=1)
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    assert project.run(AGENT, NONE).statuses == {"A1": "stale"}


def test_a_suites_tool_reaches_its_service_in_replay(project, server):
    write_agent(project, SIMPLE, cases=1)
    project.edit("orders/tools.py", "@tool", "from support.own_agents import *\n@tool")
    project.edit("orders/tools.py", "    return {", "    post_with_urllib(hello())\n    return {")
    (project.path / "orders/reference.py").unlink()
    assert project.run(AGENT).calls == 3
    replayed = project.run(AGENT, NONE)
    assert (replayed.statuses, replayed.calls) == ({"A1": "passed"}, 1)


def test_another_services_not_found_is_recorded(project):
    source = """
        import requests
        def agent(task):
            url = os.environ["ANTHROPIC_BASE_URL"] + "/orders"
            reply = requests.post(url, files={"scan": b"\\xff"}, headers={"x-api-key": "dummy-key"})
            return {"decision": "approve" if reply.status_code == 404 else "deny"}
    """
    write_agent(project, source, cases=1)
    assert project.run(AGENT).statuses == {"A1": "passed"}
    replayed = project.run(AGENT, NONE)
    assert (replayed.statuses, replayed.calls) == ({"A1": "passed"}, 0)


def test_other_tests_see_no_patch_and_no_stand_in_and_may_use_vcr(project, server):
    write_agent(project, "agent = with_anthropic(anthropic_sdk())", cases=1)
    test = """
        import os, socket, httpx2, pytest, requests, vcr
        from botocore.httpsession import URLLib3Session
        from support.own_agents import anthropic_sdk, hello

        def patchable():
            return (httpx2.HTTPTransport.handle_request, URLLib3Session.send, socket.getaddrinfo,
                    requests.adapters.HTTPAdapter.send, dict(vars(socket.socket)))
        BEFORE = patchable()

        @pytest.fixture
        def theirs():
            with vcr.use_cassette("theirs.yaml", record_mode="all") as cassette:
                yield cassette

        @pytest.mark.sop("orders")
        def test_inside_their_cassette(theirs, sop_run):
            assert (len(theirs), len(sop_run.calls("get_order"))) == (0, 1)
            anthropic_sdk(api_key="their-key").messages.create(**hello())
            assert len(theirs) == 1

        def test_afterwards():
            assert patchable() == BEFORE
            assert "replay" not in os.environ.get("ANTHROPIC_API_KEY", "")
    """
    project.write("test_theirs.py", test)
    server.script = lambda request: careful(request) if request.tools else "hello"
    project.run(AGENT, "test_theirs.py").assert_outcomes(passed=2)
    (project.path / "theirs.yaml").unlink()
    project.without_keys()
    replayed = project.run(AGENT, NONE, "test_theirs.py")
    replayed.assert_outcomes(passed=2)
    assert replayed.calls == 1
    assert "connect" not in vars(socket.socket)


def test_in_replay_only_default_clients_share_certificates(project):
    source = """
        import httpx2
        def agent(task):
            options = [{}, {}, {"verify": False}]
            one, two, other = (httpx2.HTTPTransport(**each)._pool._ssl_context for each in options)
            return {"decision": f"{one is two} {one.verify_mode.name} {other.verify_mode.name}"}
    """
    write_agent(project, source, cases=1)
    assert "True CERT_REQUIRED CERT_NONE" in project.run(AGENT, NONE).reasons["A1"]


def test_concurrency_refuses_an_own_client_and_names_xdist(project):
    write_agent(project, SIMPLE, cases=4)
    result = project.run(AGENT, "--sop-concurrency=4")
    assert (result.ret, result.calls, set(result.statuses.values())) == (1, 0, {"error"})
    assert "use xdist: pytest -n N" in result.text


def test_an_async_agent_on_task_model_may_overlap(project, server):
    source = """
        import asyncio
        async def agent(task):
            return await asyncio.to_thread(task.model.complete, task.prompt)
    """
    write_agent(project, source, cases=4)
    server.script = lambda request: "<decision>approve</decision>"
    live = record_and_replay(project, MODEL, "--sop-concurrency=4")
    assert (live.calls, Counter(live.statuses.values())) == (4, {"passed": 2, "wrong": 2})


def test_workers_record_what_one_process_replays(project, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests"))
    write_agent(project, SIMPLE, cases=4)
    live = project.run(AGENT, "-n2", "--sop-price=claude-sonnet-4-6=3,15")
    assert (live.ret, live.calls) == (0, 8)
    project.cassettes()[0].unlink()
    project.without_keys()
    replayed = project.run(AGENT, NONE)
    assert (replayed.calls, replayed.statuses) == (0, live.statuses | {"A1": "stale"})


def test_an_agent_that_calls_no_model_gets_a_warning(project):
    write_agent(project, "def agent(task): return {'decision': 'approve'}", cases=1)
    assert "no model call was recorded" in project.run(AGENT).text


@pytest.mark.parametrize(("wrapped", "status"), [("refund", "wrong"), ("task.tools.wrap(refund)", "wrong")])
def test_a_rule_never_passes_on_calls_that_were_not_seen(project, server, wrapped, status):
    source = f"""
        def refund(order_id): return "done"
        def agent(task):
            for use in post_with_requests(hello(tools=task.tools.anthropic_specs))["content"]:
                {wrapped}(**use["input"])
            return {{"decision": "approve"}}
    """
    write_agent(project, source)
    project.suite(cases=1, toml='agent_tools = ["refund"]\n[[rules]]\ncall = "refund"\nat_most = 1\n')
    server.script = lambda request: Reply(calls=[("refund", {"order_id": "A1"})] * 2)
    assert record_and_replay(project).statuses == {"A1": status}
