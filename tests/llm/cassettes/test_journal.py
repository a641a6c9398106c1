"""No call that was paid for is lost, or paid for again."""

import pytest
from support.loopback import Fault
from support.own_agents import AGENT, NONE, write_agent
from support.project import MODEL, careful

VOLATILE = '{"amount": int(ctx.data["amount"]), "id": __import__("uuid").uuid4().hex}'


def failing_at(turn):
    return lambda request: Fault(400) if request.turn == turn else careful(request)


@pytest.mark.parametrize("ending", ["raise KeyboardInterrupt", "__import__('os')._exit(9)", "pass"])
@pytest.mark.slow
def test_the_next_run_goes_on_from_the_paid_calls(project, server, ending):
    project.suite(cases=1)
    project.edit("orders/tools.py", "    return {", f"    {ending}\n    return {{")
    server.script = failing_at(1)
    project.run(MODEL, subprocess=ending != "pass")
    assert project.cassettes() == []

    project.edit("orders/tools.py", f"    {ending}\n", "")
    server.script = careful
    assert project.run(MODEL, NONE).statuses == {"A1": "stale"}
    resumed = project.run(MODEL)
    assert resumed.statuses == {"A1": "passed"}
    assert resumed.calls == 1
    assert resumed.report["summary"][0]["calls"] == 2
    assert not any(path.suffix == ".unfinished" for path in project.stored())
    assert project.run(MODEL, NONE).report == resumed.report


def test_a_good_recording_stays_and_a_volatile_result_is_kept_with_its_call(project, server):
    project.suite(cases=1)
    project.edit("orders/tools.py", "@tool", "@tool(volatile=True)")
    project.edit("orders/tools.py", '{"amount": int(ctx.data["amount"])}', VOLATILE)
    project.run(MODEL)
    good = project.stored()

    def twice(request):
        return (
            careful(request)
            if request.turn != 1
            else careful(type(request)(**vars(request) | {"results": []}))
        )

    project.edit("orders/sop.md", "Look up", "Fetch")
    server.script = lambda request: Fault(400) if request.turn == 2 else twice(request)
    assert project.run(MODEL).statuses == {"A1": "error"}
    assert good.items() <= project.stored().items()
    [journal] = project.stored().keys() - good.keys()
    journal.write_bytes(journal.read_bytes() + b'\n{"format":1,"requ')
    server.script = twice
    assert project.run(MODEL).calls == 1
    assert project.run(MODEL, NONE).statuses == {"A1": "passed"}


@pytest.mark.parametrize("option", ["cassettes", "json", "markdown", "html"])
def test_a_place_that_cannot_be_written_is_found_before_the_first_call(project, option):
    project.suite(cases=2)
    project.write("taken", "a file")
    result = project.run(MODEL, f"--sop-{option}=taken/out")
    assert result.ret != 0
    assert result.calls == 0
    assert "Not a directory" in result.text


def test_a_request_to_another_service_is_made_again(project, server):
    """Its stored reply lacks the token that a live run needs, and its effect may have been undone."""
    source = """
        import requests
        def agent(task):
            base = os.environ["ANTHROPIC_BASE_URL"]
            token = requests.post(base + "/login", json={}).json()["access_token"]
            answer = with_post(post_with_requests)(task)
            return answer if token.startswith("live-") else "no valid token"
    """
    write_agent(project, source, cases=1)
    server.answer_with("/login", lambda body: {"access_token": "live-0123456789abcdef"})
    server.script = failing_at(1)
    assert project.run(AGENT).statuses == {"A1": "error"}
    server.script = careful
    assert project.run(AGENT).statuses == {"A1": "passed"}


def test_the_state_holds_the_id_that_the_resumed_agent_got(project, server):
    source = """
        def agent(task):
            answer = with_post(post_with_requests)(task)
            post_with_requests(hello("Sum up."))
            return answer
    """
    write_agent(project, source)
    project.suite(cases=1, toml='checks = ["checks.py"]\n')
    project.edit("orders/tools.py", "@tool", "@tool(volatile=True)")
    stores = f"ctx.state.update({VOLATILE})\n    return ctx.state"
    project.edit("orders/tools.py", 'return {"amount": int(ctx.data["amount"])}', stores)
    project.write(
        "orders/checks.py", "def same(case, episode): return episode.state == episode.log[0].result"
    )
    server.script = lambda request: Fault(400) if request.user == "Sum up." else careful(request)
    assert project.run(AGENT).statuses == {"A1": "error"}
    server.script = lambda request: "Done."
    assert project.run(AGENT).statuses == {"A1": "passed"}
