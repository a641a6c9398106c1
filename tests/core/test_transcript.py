"""Calls are paired with their results, however a framework keeps its history."""

import pytest

from pytest_sopbench import Call, Message, ToolCall
from pytest_sopbench.core.transcript import Transcript

ASK = Message("user", "Refund A1.")
DONE = Message("assistant", "Done.")


def asking(*calls):
    return Message("assistant", calls=tuple(ToolCall(id, name, {"n": n}) for id, name, n in calls))


def result(text, id="", name=""):
    return Message("tool", text, call_id=id, name=name)


def answers(*model_calls):
    transcript = Transcript()
    for history, reply in model_calls:
        transcript.add_model_call(history, reply)
    return [asked.result and asked.result.text for asked in transcript.calls]


TWO = asking(("a", "f", 1), ("b", "f", 2))
NO_IDS = asking(("", "f", 1), ("", "g", 2))


@pytest.mark.parametrize(
    ("reply", "history"),
    [
        (TWO, [ASK, TWO, result("two", "b"), result("one", "a")]),
        (TWO, [result("one", "a"), result("two", "b")]),
        (TWO, [ASK, asking(("a", "f", 1)), result("one", "a"), asking(("b", "f", 2)), result("two", "b")]),
        (NO_IDS, [ASK, asking(("x", "f", 1), ("y", "g", 2)), result("two", "y"), result("one", "x")]),
        (NO_IDS, [ASK, NO_IDS, result("two", name="g"), result("one", name="f")]),
        (NO_IDS, [ASK, NO_IDS, result("one"), result("two")]),
    ],
    ids=["by id", "chained", "interleaved", "invented ids", "by name", "by order"],
)
def test_results_find_their_calls(reply, history):
    assert answers(([ASK], reply), (history, DONE)) == ["one", "two"]


@pytest.mark.parametrize("id", ["", "call_0"])
def test_an_old_result_does_not_answer_a_new_call(id):
    first, second = asking((id, "f", 1)), asking((id, "f", 2))
    history = [ASK, first, result("one", id)]
    assert answers(([ASK], first), (history, second), ([*history, DONE, ASK], DONE)) == ["one", None]
    later = [*history, second, result("two", id)]
    assert answers(([ASK], first), (history, second), (later, DONE)) == ["one", "two"]


def test_a_sub_agents_calls_stand_between_the_call_and_its_result():
    outer, inner, brief = asking(("a", "clerk", 1)), asking(("b", "f", 2)), Message("user", "Look it up.")
    model_calls = [
        ([ASK], outer),
        ([brief], inner),
        ([brief, inner, result("found", "b")], DONE),
        ([ASK, outer, result("Done.", "a")], DONE),
    ]
    assert answers(*model_calls) == ["Done.", "found"]


def test_each_turn_stands_once_and_a_call_of_the_agents_own_is_added():
    transcript, reply = Transcript(), asking(("a", "f", 1))
    transcript.add_model_call([ASK], reply)
    transcript.finish_call(Call("f", {"n": 1}, "one"), transcript.start_call("f", {"n": 1}))
    transcript.finish_call(Call("audit", {}, "noted"), transcript.start_call("audit", {}))
    history = [ASK, reply, result("one", "a")]
    transcript.add_model_call(history, DONE)
    transcript.add_agents_words("Done.")
    transcript.add_users_words("Thanks.")
    transcript.add_model_call([*history, DONE, Message("user", "Thanks.")], Message("assistant", "Bye."))
    transcript.add_agents_words("Goodbye, and take care.")
    told = [message.text or message.calls[0].name for message in transcript.messages]
    assert told == [
        "Refund A1.",
        "f",
        "one",
        "audit",
        "noted",
        "Done.",
        "Thanks.",
        "Bye.",
        "Goodbye, and take care.",
    ]


def test_a_repeated_call_under_one_id_gets_its_own_result():
    reply = asking(("call_0", "f", 1))
    history = [ASK, reply, result("one", "call_0")]
    later = [*history, reply, result("two", "call_0")]
    assert answers(([ASK], reply), (history, reply), (later, DONE)) == ["one", "two"]
