"""What a failed case shows: the end of the reply, the traceback, and the frame of ``--pdb``."""

import pytest
from support.project import MODEL, careful

AGENT = "--sop-agent=app:agent"
CRASHING = """
    def look_up(order_id):
        hint = order_id.lower() + "-local"
        return {}[order_id]

    def agent(task):
        return look_up(task.inputs["order_id"])
"""
SWALLOWING = """    try: task.tools.wrap(look_up)("A1")
    except KeyError: pass
    return "deny"
"""
DEBUGGER = """
    import io, pathlib, pdb, sys
    class Debugger(pdb.Pdb):
        def __init__(self):
            commands = io.StringIO(pathlib.Path("commands.txt").read_text())
            super().__init__(stdin=commands, stdout=sys.stdout, nosigint=True, readrc=False)
"""
HAND_WRITTEN = """
    import pytest
    @pytest.mark.sop("orders")
    def test_it(sop_run):
        hint = "in-" + "test"
        assert sop_run.answer == "approve"
"""


@pytest.fixture
def crashing(project):
    project.suite(cases=1)
    project.write("app.py", CRASHING)
    return project


def swallow(project):
    project.edit("app.py", '    return look_up(task.inputs["order_id"])\n', SWALLOWING)


def debug(project, expression, *args):
    """Run with --pdb; returns what the debugger prints for the expression, and the exit status."""
    project.write("scripted.py", DEBUGGER)
    project.write("commands.txt", f"p 'seen:', {expression}\nc\n")
    result = project.run("--pdb", "--pdbcls=scripted:Debugger", *args)
    return result.text.partition("('seen:', ")[2].partition(")\n")[0], result.ret


def test_the_traceback_has_the_agents_frames_and_none_of_ours(crashing):
    text = crashing.run(AGENT).text
    assert ">       return {}[order_id]" in text
    assert "app.py:7" in text
    assert "awaiting.py" not in text
    assert "a1-local" not in text


@pytest.mark.parametrize(
    ("option", "present", "absent"),
    [
        ("-l", "'a1-local'", "awaiting.py"),
        ("--tb=short", "app.py:4: in look_up", "def look_up"),
        ("--tb=native", 'app.py", line 4, in look_up', "def look_up"),
        ("--tb=line", "incomplete: the agent raised KeyError", "return {}"),
        ("--tb=no", "1 failed", "return {}"),
        ("--full-trace", "awaiting.py", "a1-local"),
    ],
)
def test_pytests_options_shape_the_traceback(crashing, option, present, absent):
    text = crashing.run(AGENT, option).text
    assert present in text
    assert absent not in text


def test_locals_are_redacted(crashing):
    text = crashing.run(AGENT, "-l", r"--sop-redact=\w1-local").text
    assert "'[redacted]'" in text
    assert "a1-local" not in text


def test_a_miss_shows_the_crash_of_a_suites_tool(project, server):
    project.suite(cases=1)
    project.edit("orders/tools.py", '["amount"]', '["amont"]')
    server.script = lambda request: "deny" if request.results else careful(request)
    assert '>       return {"amount": int(ctx.data["amont"])}' in project.run(MODEL).text


def test_an_agent_that_trips_over_a_tools_crash_shows_both(project):
    project.suite(cases=1)
    project.edit("orders/tools.py", '["amount"]', '["amont"]')
    text = project.run("--sop-agent=reference").text
    assert text.index("tools.py:9: KeyError") < text.index("reference.py:3: KeyError")


def test_a_test_that_fails_by_itself_shows_the_crash_too(crashing):
    crashing.write("test_it.py", HAND_WRITTEN)
    text = crashing.run(AGENT, "test_it.py").text
    assert '>       assert sop_run.answer == "approve"' in text
    assert ">       return {}[order_id]" in text


@pytest.mark.parametrize("kind", ["sync", "async", "tool", "test"])
def test_pdb_opens_in_the_frame_that_raised(crashing, kind):
    if kind == "async":
        crashing.edit("app.py", "def agent", "async def agent")
    if kind == "tool":
        swallow(crashing)
    crashing.write("test_it.py", HAND_WRITTEN)
    seen, status = debug(crashing, "hint", AGENT, "test_it.py" if kind == "test" else "orders")
    assert seen == "'a1-local'"
    assert status == 1


def test_pdb_stays_in_a_test_that_failed_on_a_finished_episode(crashing):
    swallow(crashing)
    crashing.write("test_it.py", HAND_WRITTEN)
    assert debug(crashing, "hint", AGENT, "test_it.py")[0] == "'in-test'"


def test_pdb_offers_the_episode_of_a_wrong_answer(project):
    project.suite(cases=1)
    project.write("app.py", "def agent(task): return 'deny'")
    assert debug(project, "case.id, episode.answer, result.status", AGENT)[0] == "'A1', 'deny', 'wrong'"


def test_a_miss_prints_the_end_of_the_reply(project, server):
    project.suite(cases=1)
    server.script = lambda request: (
        "At first. " + "Then more. " * 60 + "\n::error::So no.\n<decision>deny</decision>"
    )
    text = project.run(MODEL).text
    assert "the reply ends:\n  > ..." in text
    assert "\n  > ::error::So no.\n  > <decision>deny</decision>\n" in text
    assert "At first" not in text


@pytest.mark.parametrize(
    "answer",
    [
        "'card ' + '4' * 16 + ' ' + 'x' * 243 + '<decision>deny</decision>'",
        "{'decision': 'deny', 'card': int('4' * 16)}",
    ],
)
def test_no_part_of_a_redacted_text_is_printed(project, answer):
    project.suite(cases=1)
    project.write("app.py", f"def agent(task): return {answer}")
    text = project.run(AGENT, r"--sop-redact=\d{16}").text
    assert "[redacted]" in text.partition("the reply ends:")[2]
    assert "444444" not in text


def test_an_agent_that_crashed_shows_its_models_last_words(project, server):
    project.suite(cases=1)
    project.write("app.py", "def agent(task): return int(task.model.complete('Well?').text[0])")
    server.script = lambda request: "I cannot say."
    assert "the reply ends: I cannot say." in project.run(MODEL, AGENT).text
