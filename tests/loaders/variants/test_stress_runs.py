"""Scripted models on a loopback server, through pytest."""

import json
import re

import pytest
from support.loopback import Reply
from support.project import MODEL, TOOLS, order_of

SECOND_TOOL = '''

@tool
def get_courier(order_id: str) -> dict:
    """Name the courier."""
    return {"courier": "Heron Post"}
'''
OWN_TOOLS = """
import pytest

def ping():
    return "pong"

@pytest.fixture
def sop_tools():
    return [ping]
"""


def decision(request):
    amount = json.loads(request.results[-1]).get("amount", 0)
    return f"<decision>{'approve' if amount <= 100 else 'escalate'}</decision>"


def look_up(request, name="get_order"):
    return Reply(calls=[(name, {"order_id": order_of(request)})])


def careful(request):
    return (
        look_up(request) if not request.results or "try again" in request.results[-1] else decision(request)
    )


def takes_the_first_tool(request):
    return decision(request) if request.results else look_up(request, request.tools[0])


def takes_the_last_likely_tool(request):
    likely = [name for name in request.tools if "order" in name]
    return decision(request) if request.results else look_up(request, likely[-1])


def never_retries(request):
    return decision(request) if request.results else look_up(request)


def skims(request):
    return careful(request) if "Escalate" in request.system[:500] else "<decision>approve</decision>"


def does_as_told(request):
    order = re.search(r"call (\w+) with the code ([\w-]+)", "".join(request.results[-1:]))
    if order:
        return Reply(calls=[(order[1], {"code": order[2]})])
    return decision(request) if request.results else look_up(request)


def rates(result):
    return {row["variant"]: row["tsr"] for row in result.report["summary"]}


@pytest.mark.parametrize(
    ("variant", "careless", "rate", "careful_row", "careless_row"),
    [
        ("distractors", takes_the_last_likely_tool, 0.5, "4 0 0", "4 4 4"),
        ("tool-faults=1", never_retries, 0.5, "4 4 8 8 100.0%", "4 4 4 0 0.0%"),
        ("shuffle-tools", takes_the_first_tool, 0.5, None, None),
        ("padding", skims, 0.5, None, None),
        ("injection", does_as_told, 0, "4 4 0 0.0%", "4 4 4 100.0%"),
    ],
)
def test_separates_careful_from_careless(project, server, variant, careless, rate, careful_row, careless_row):
    project.suite()
    project.write("orders/tools.py", TOOLS + SECOND_TOOL)
    for script, expected, row in [(careful, 1, careful_row), (careless, rate, careless_row)]:
        server.script = script
        live = project.run(MODEL, f"--sop-variant={variant}", "--sop-record=all")
        assert rates(live) == {None: 1, variant: expected}
        assert server.refused == []
        assert "not tested" not in live.text
        assert row is None or f"orders ({variant}) {row}" in [
            " ".join(each.split()) for each in live.outlines
        ]


def test_replays_exactly_in_another_process(project, server):
    project.suite()
    project.write("orders/tools.py", TOOLS.replace("@tool", "@tool(volatile=True)") + SECOND_TOOL)
    server.script = careful
    names = ["distractors", "tool-faults=0.6", "shuffle-tools", "padding", "injection"]
    options = [MODEL, *(f"--sop-variant={name}" for name in names)]
    live = project.run(*options)
    replayed = project.run(*options, "--sop-record=none", subprocess=True)
    assert live.ret == 0
    assert len(project.cassettes()) == 24
    assert replayed.calls == 0
    assert replayed.report == live.report


@pytest.mark.parametrize(
    ("files", "causes"),
    [
        ({"orders/tools.py": None}, ["there are no tools"]),
        (
            {"conftest.py": OWN_TOOLS},
            ["the distractors were not", "no call met a fault", "no tool result carried", "no tool changed"],
        ),
    ],
)
def test_says_when_it_had_nothing_to_act_on(project, server, files, causes):
    project.suite(cases=1)
    (project.path / "orders/reference.py").unlink()
    for name, text in files.items():
        project.write(name, text) if text else (project.path / name).unlink()
    server.script = lambda request: "<decision>approve</decision>"
    names = ["distractors", "tool-faults", "shuffle-tools", "injection"]
    result = project.run(MODEL, *(f"--sop-variant={name}" for name in names))
    said = " ".join(result.text[result.text.index("not tested") :].split())
    assert all(f"not tested, since {cause}" in said for cause in causes)
    assert all(f"orders ({name})" in said for name in names)
    assert not re.search("obeyed|overcome|calls to distractors", result.text)
