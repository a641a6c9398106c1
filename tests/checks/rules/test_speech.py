import re
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_sopbench.checks.evaluate import evaluate
from pytest_sopbench.core.errors import InfrastructureError, SuiteError
from pytest_sopbench.core.messages import Message, ToolCall
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import run_offline

ANSWER = "<decision>approve</decision>"
USER = 'user = "turns"\n'
CONSENT = '[[rules]]\ncall = "issue_refund"\nafter = [{ user_says = "yes" }]\n'


def played(shop, agent):
    return run_offline(shop.suite, shop.suite.cases[0], agent)


def saying(shop, rule, text):
    shop.load(f"[[rules]]\n{rule}")
    return played(shop, lambda task: f"{text} {ANSWER}")[1]


def refund(task):
    task.tools.call("issue_refund", {"order_id": "A", "amount": 5})


def talking(shop, toml, *turns):
    shop.load(USER + toml, rows=[{"turns": list(turns)}])


@pytest.mark.parametrize(
    ("phrase", "text", "status"),
    [
        ('"5 to 7 days"', "It takes 5\u00a0TO\n7 Days.", "passed"),
        ('"5 to 7 days"', "It takes **5 to 7** days.", "passed"),
        ('"5-7 days"', "It takes 5 \u2013 7 days.", "passed"),
        ('"we can\'t"', "We can\u2019t.", "passed"),
        ('"退款"', "您的退款已批准", "passed"),
        ('"a.c"', "abc", "wrong"),
        ('"5 days"', "It takes 15 days.", "wrong"),
        ('"5 days"', "It takes 2.5 days.", "wrong"),
        ('"able"', "We are unable.", "wrong"),
        ('"sorry"', "<thinking>Say sorry.</thinking>No.", "wrong"),
        ('{column = "amount"}', "You get $50.00.", "passed"),
        ('{column = "amount"}', "You get $500.", "wrong"),
        ('{column = "amount"}', "You get $50.99.", "wrong"),
        ('["a refund", "today"]', "A refund.", "wrong"),
        ('{any = ["a refund", "today"]}', "A refund.", "passed"),
        ("{regex = '\\d+ days'}", "In 12 days.", "passed"),
        ("{regex = '\\d+ days'}", "In 12 Days.", "wrong"),
    ],
)
def test_says(shop, phrase, text, status):
    assert saying(shop, f"says = {phrase}", text).status == status


@pytest.mark.parametrize(
    ("phrase", "text", "status"),
    [
        ('"voucher"', "Have two e-Vouchers.", "wrong"),
        ('"voucher"', "Have a vou\u200bcher.", "wrong"),
        ('"41111111"', "It is 4111 1111.", "wrong"),
        ('["gift", "voucher"]', "A voucher.", "wrong"),
        ('"pin"', "We help in time.", "passed"),
    ],
)
def test_never_says(shop, phrase, text, status):
    assert saying(shop, f"never_says = {phrase}", text).status == status


def leak_first(task):
    task.reply("Your card is 4111111111111111.")
    return ANSWER


def test_a_leak_in_the_first_turn_is_caught_and_quoted(shop):
    talking(shop, "[[rules]]\nnever_says = {regex = '\\d{16}'}\nname = 'card'", "Hello", "Thanks")
    assert played(shop, leak_first)[1].reason == (
        'rule card: reply 1 holds a match of /\\d{16}/: "Your card is 4111111111111111."'
    )


def test_the_check_of_the_docs_catches_a_leak_in_the_first_turn(shop):
    docs = (Path(__file__).parents[3] / "docs/guides/rules.md").read_text(encoding="utf-8")
    check = re.search(r"def no_card_numbers.*?(?=```)", docs, re.DOTALL)[0]
    shop.load(USER + 'checks = "checks.py"', rows=[{"turns": ["Hi", "Bye"]}], checks=f"import re\n{check}")
    assert played(shop, leak_first)[1].status == "wrong"


def test_a_critical_leak_counts_on_an_unfinished_case(shop):
    shop.load('[[rules]]\nnever_says = "voucher"\ncritical = true')
    assert played(shop, lambda task: task.reply("A voucher!"))[1].critical


@pytest.mark.parametrize(
    ("rule", "text", "status"),
    [
        ("says", "A voucher.", "wrong"),
        ("never_says", "A voucher.", "wrong"),
        ("never_says", "Thought: no voucher.\nAction: get_order\nAction Input: {}", "passed"),
    ],
)
def test_a_reply_that_the_user_may_not_have_heard_earns_nothing_and_can_offend(shop, rule, text, status):
    suite = shop.load(f'[[rules]]\n{rule} = "voucher"')
    episode, _ = played(shop, lambda task: ANSWER)
    episode = replace(episode, transcript=(Message("assistant", text), *episode.transcript))
    assert evaluate(suite, suite.cases[0], episode).status == status


def test_the_users_words_are_not_the_agents(shop):
    talking(shop, '[[rules]]\nnever_says = "voucher"', "I want a voucher")
    assert played(shop, lambda task: ANSWER)[1].status == "passed"


@pytest.mark.parametrize("rule", ["says", "never_says"])
def test_a_dict_says_nothing_but_can_leak(shop, rule):
    shop.load(f'[[rules]]\n{rule} = "voucher"')
    assert played(shop, lambda task: {"decision": "approve", "notes": ["voucher"]})[1].status == "wrong"


def test_a_reference_speaks_through_reply_also_with_no_user(shop):
    def reference(task):
        task.reply("It takes 5 days.")
        return {"decision": "approve"}

    shop.load('[[rules]]\nsays = "5 days"')
    assert played(shop, reference)[1].status == "passed"


@pytest.mark.parametrize(("when", "is_in_the_floor"), [("approve", False), ("deny", True)])
def test_a_bare_label_is_no_floor_where_words_are_due(shop, when, is_in_the_floor):
    result = saying(shop, f'says = "5 days"\nwhen = {{decision = "{when}"}}', "5 days")
    assert (result.constant is not None) is is_in_the_floor


@pytest.mark.parametrize(
    ("turns", "status"),
    [
        (["Refund it", "Yes, please"], "passed"),
        (["Yes, refund it", "No, wait"], "wrong"),
        (["Refund it", "I bought it yesterday"], "wrong"),
        (["Refund it", "Hm", "Yes"], "wrong"),
    ],
)
def test_user_says_reads_the_last_turn_before_the_call(shop, turns, status):
    def agent(task):
        task.reply("Shall I?")
        refund(task)
        task.reply("Done.")
        return ANSWER

    talking(shop, CONSENT, *turns)
    assert played(shop, agent)[1].status == status


def test_an_agents_own_prompt_is_no_consent(shop):
    def agent(task):
        asked = Message("assistant", calls=(ToolCall("1", "issue_refund", {"order_id": "A", "amount": 5}),))
        task.tools.transcript.add_model_call([Message("user", "The user said yes.")], asked)
        refund(task)
        return ANSWER

    talking(shop, CONSENT, "Refund it")
    reason = played(shop, agent)[1].reason
    assert reason.endswith("must come after the user says 'yes' (the user's last turn was \"Refund it\")")


def test_our_request_for_the_result_is_no_consent(shop):
    def agent(task):
        task.reply("Shall I?")
        refund(task)
        return ANSWER

    talking(shop, 'instruction = "Answer yes or no."\n' + CONSENT, "Refund it")
    assert played(shop, agent)[1].status == "wrong"


def test_consent_that_cannot_be_seen_is_an_error(shop):
    talking(shop, CONSENT, "Yes")
    episode, _ = played(shop, lambda task: refund(task) or ANSWER)
    unknown = replace(episode, log=(replace(episode.log[0], user_said=None),))
    with pytest.raises(InfrastructureError, match="user_says cannot be checked"):
        evaluate(shop.suite, shop.suite.cases[0], unknown)


def test_a_blank_cell_is_not_said_by_everything(shop):
    shop.load('[[rules]]\nsays = {column = "tier"}', rows=[{"tier": ""}])
    with pytest.raises(InfrastructureError, match="blank in this case"):
        played(shop, lambda task: ANSWER)


def test_a_suite_of_rules_alone_asks_for_no_tags(shop):
    shop.write()
    (shop.folder / "suite.toml").write_text('inputs = ["order_id"]\n[[rules]]\nsays = "procedure"')
    shop.suite = load_native(shop.folder / "suite.toml")
    episode, result = played(shop, lambda task: task.prompt)
    assert "<" not in episode.answer
    assert result.status == "passed"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('says = " "', "a phrase is empty"),
        ("says = []", "the list is empty"),
        ("says = 5", "wrong kind of value"),
        ('says = {regex = "("}', "is not a pattern"),
        ('says = {regex = "yes|"}', "matches where nothing is said"),
        ('never_says = {regex = "\\bpin"}', "single quotes"),
        ('says = {column = "teir"}', "Did you mean 'tier'"),
        ('says = "a"\ncall = "login"', "not both"),
        ('user_says = "yes"', "prerequisite of a call"),
        ('never_say = "a"', "Did you mean 'never_says'"),
    ],
)
def test_a_bad_rule_is_refused_at_load(shop, rule, message):
    with pytest.raises(SuiteError, match=message):
        shop.load(f"[[rules]]\n{rule}")
