"""Thinking goes back to its provider as it was signed, whatever masks and redaction do to the recording."""

import pytest
from support.loopback import Reply
from support.own_agents import record_and_replay, write_agent
from support.project import careful
from support.thinking import thinks

from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.llm.redactor import Redactor

EMAIL = r"\w+@example\.com"
CLAUDES = ["claude-sonnet-4-6", "bedrock:us.anthropic.claude-sonnet-4-6"]
STREAMING_AGENT = """
    def agent(task):
        body = hello(tools=task.tools.anthropic_specs)
        while True:
            with anthropic_sdk().messages.stream(**body) as events:
                reply = events.get_final_message()
            last = reply.content[-1]
            if last.type == "text":
                return last.text
            text = task.tools.run(last.name, last.input).text
            result = {"type": "tool_result", "tool_use_id": last.id, "content": text}
            body["messages"].append({"role": "assistant", "content": reply.content})
            body["messages"].append({"role": "user", "content": [result]})
"""


def stored_text(folder):
    return "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("name", CLAUDES)
def test_redacted_thinking_goes_back_whole_and_is_not_stored(caller, server, name):
    caller.redactor = Redactor(redactions=[EMAIL])
    caller.result = "bob@example.com"
    server.script = thinks("Perhaps it is ann@example.com.")
    assert caller.run(name).text == "done"
    assert "example.com" not in stored_text(caller.store.folder)
    assert caller.run(name, live=False).text == "done"


def test_a_tools_argument_is_not_taken_for_thinking(caller, server):
    caller.redactor = Redactor(redactions=[EMAIL])
    server.script = thinks(arguments={"thinking": "ann@example.com", "thoughtSignature": "ann@example.com"})
    caller.run(CLAUDES[0])
    assert "example.com" not in stored_text(caller.store.folder)
    assert caller.run(CLAUDES[0], live=False).text == "done"


def test_an_own_streaming_client_gets_its_thinking_whole(project, server):
    def script(request):
        reply = careful(request)
        return reply if request.results else Reply(calls=reply.calls, thinking="Is it ann@example.com?")

    server.script = script
    write_agent(project, STREAMING_AGENT, cases=1)
    assert record_and_replay(project, f"--sop-redact={EMAIL}").statuses == {"A1": "passed"}
    assert b"example.com" not in b"".join(project.stored().values())


@pytest.mark.parametrize("name", [*CLAUDES, "claude-sonnet-5-6", "bedrock:us.anthropic.claude-sonnet-5-6"])
def test_a_case_goes_on_live_from_thinking_that_was_recorded_under_a_masked_prompt(caller, server, name):
    caller.redactor = Redactor(masks=[r"ticket-\d+"])
    caller.system = "This is ticket-1000."
    server.script = thinks("It is ticket-1000.", {"order_id": "ticket-1000"})
    caller.run(name)
    caller.system, caller.result = "This is ticket-2000.", '{"amount": 51}'
    assert caller.run(name).text == "done"
    assert len(server.served) == 3
    assert caller.run(name, live=False).text == "done"


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("gemini:gemini-3-pro", r"\+/\+/"), ("openai:gemini-3-pro", r"\+/\+/"), ("responses:gpt-6", "rs_")],
)
def test_a_pattern_that_matches_in_a_signature_by_chance_leaves_it_whole(caller, server, name, pattern):
    caller.redactor = Redactor(redactions=[pattern])
    server.script = thinks()
    caller.run(name)
    caller.result = '{"amount": 51}'
    assert caller.run(name).text == "done"
    assert server.refused == []


def test_thinking_that_is_lost_to_redaction_says_how_to_go_on(caller, server):
    caller.redactor = Redactor(redactions=[EMAIL])
    server.script = thinks("Perhaps it is ann@example.com.")
    caller.run(CLAUDES[0])
    caller.result = '{"amount": 51}'
    with pytest.raises(InfrastructureError, match="--sop-record=all"):
        caller.run(CLAUDES[0])
