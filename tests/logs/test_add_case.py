import json

import pytest
from support.logs import RULES, SAMPLES, called, refund, said, user, write_lines
from support.loopback import Reply
from support.project import MODEL

from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.loaders.native import load_native

AGENTS = """
def careless(task, look_up=False):
    order = {"order_id": task.message[-2:]}
    if look_up and task.tools.call("get_order", order)["status"] != "delivered":
        return "It has not arrived yet."
    if task.reply("Shall I refund it?") == "Yes":
        assert task.tools.call("issue_refund", order) == {"refunded": True}
    return "It takes 5 to 7 days."

def mended(task):
    return careless(task, look_up=True)
"""
CONVERSING = 'id = "order_id"\ninputs = ["order_id"]\noutputs = ["decision"]\nuser = "turns"\n'


@pytest.fixture
def add(project, rules):
    def add(turns, *options, suite="shop", **fields):
        write_lines(project.path / "log.jsonl", [{"id": "B2", "messages": turns, **fields}])
        return project.sopbench("add-case", suite, "log.jsonl", "B2", *options)

    return add


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.suffix != ".pyc"}


def test_a_bad_conversation_fails_on_its_agent_and_passes_on_a_mended_one(project, rules):
    project.write("agents.py", AGENTS)
    status, text = project.sopbench("add-case", "shop", SAMPLES / "openinference_chat.jsonl", "B2")
    assert status == 0
    assert "add a result for each of these that a right agent would call" in text
    assert text.count(": get_order.") == 1
    assert "only calls to task.tools get the results in B2.json" in text

    careless = project.run("--sop-agent=agents:careless")
    assert careless.statuses == {"B2": "wrong"}
    assert "must come after get_order" in careless.reasons["B2"]

    path = project.path / "shop/logged/B2.json"
    logged = json.loads(path.read_text(encoding="utf-8"))
    logged["results"].append({"tool": "get_order", "result": {"status": "delivered"}})
    path.write_text(json.dumps(logged), encoding="utf-8")
    assert project.run("--sop-agent=agents:mended").statuses == {"B2": "passed"}


def test_an_agent_whose_own_tools_ran_unseen_does_not_pass(add, project):
    add(refund("B2"))
    project.write(
        "agents.py", "def own(task):\n    task.reply('Sure?')\n    return 'It takes 5 to 7 days.'\n"
    )
    assert "may have run unseen" in project.run("--sop-agent=agents:own").reasons["B2"]


def test_a_built_in_agent_is_offered_the_logged_tools_and_the_suite_stays_sound(add, project, server):
    add(refund("B2"))
    order = {"order_id": "B2"}
    replies = [
        Reply(calls=[("get_order", order)]),
        "Sure?",
        Reply(calls=[("issue_refund", order)]),
        "5 to 7 days",
    ]
    server.script = lambda request: replies[request.turn]
    assert project.run(MODEL).statuses == {"B2": "passed"}
    assert server.requests[-1].results == ['{"status": "delivered"}', '{"refunded": true}']
    assert project.sopbench("check", "shop")[0] == 0


def test_logged_results_serve_in_order_and_an_unlogged_call_is_an_error(add, rules):
    calls = [called("get_order", {"try": number}, f"call-{number}", order_id="B2") for number in (1, 2)]
    add([user("Hi"), *calls[0], *calls[1], said("Done")])
    suite = load_native(rules)
    for _ in range(2):
        tools = suite.tools(suite.cases[0])
        assert [tools.call("get_order", {"order_id": "B2"})["try"] for _ in range(3)] == [1, 2, 2]
    with pytest.raises(InfrastructureError, match=r'B2\.json has no result for get_order\(order_id="C3"\)'):
        tools.call("get_order", {"order_id": "C3"})


def test_the_other_cases_stay_as_they_are(add, project):
    folder = project.suite()
    project.write("orders/suite.toml", CONVERSING)
    rows = b"\xef\xbb\xbforder_id;amount;decision;turns\r\nA1;50;approve;Hello\r\n"
    (folder / "cases.csv").write_bytes(rows)
    before = load_native(folder / "suite.toml")
    status, text = add(refund("B2"), suite="orders", metadata={"amount": 70})
    suite = load_native(folder / "suite.toml")
    old, new = suite.cases
    assert status == 0
    assert "Fill in the right answer: decision." in text
    assert (folder / "cases.csv").read_bytes().startswith(rows)
    assert old == before.cases[0]
    assert suite.tools(old).specs == before.tools(old).specs
    assert suite.tools(old).call("get_order", {"order_id": "A1"}) == {"amount": 50}
    assert new.private["turns"] == ("Refund order B2", "Yes")
    assert new.data["amount"] == "70"
    assert suite.tools(new).call("get_order", {"order_id": "B2"}) == {"status": "delivered"}


def test_a_second_case_of_one_conversation_needs_another_id(add, rules):
    add(refund())
    assert "has the case B2 already" in add(refund())[1]
    assert add(refund(), "--set", "id=again", "--no-results")[0] == 0
    assert [case.id for case in load_native(rules).cases] == ["B2", "again"]
    assert [path.name for path in rules.parent.glob("logged/*")] == ["B2.json"]
    assert rules.read_text().endswith(RULES)


@pytest.mark.parametrize(
    ("settings", "turns", "message"),
    [
        (CONVERSING.replace('user = "turns"\n', ""), refund(), "no place for them"),
        (CONVERSING.replace('id = "order_id"\n', ""), refund(), "ids of the other cases"),
        (CONVERSING, refund()[2:], "makes no case"),
    ],
)
def test_nothing_is_written_if_the_case_does_not_fit(add, project, settings, turns, message):
    folder = project.suite()
    project.write("orders/suite.toml", settings)
    project.write("orders/cases.csv", "order_id,amount,decision,turns\nA1,50,approve,Hello\n")
    before = files(folder)
    status, text = add(turns, suite="orders", metadata={"amount": 70})
    assert status == 2
    assert message in text
    assert files(folder) == before


def test_redaction_reaches_the_case_and_its_results(add, rules):
    add(refund("4111222233334444"), "--redact", r"\d{16}")
    assert b"4111" not in b"".join(files(rules.parent).values())
    assert load_native(rules).cases[0].message == "Refund order [redacted]"


def test_results_of_a_case_that_is_gone_are_not_ignored(add, rules, project):
    add(refund())
    project.edit("shop/cases.jsonl", '"B2"', '"renamed"')
    with pytest.raises(SuiteError, match="the suite has no case 'B2'"):
        load_native(rules)
