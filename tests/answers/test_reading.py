import pytest

from pytest_sopbench.answers import field_key, json_objects, matches, read_answer

SAYS_HOLD = [
    "hold",
    "**Hold**.",
    "```\nhold\n```",
    "\ufeffhold\r\n",
    "<next_step>hold</next_step>",
    '<Next-Step confidence="0.9">hold</NEXT_STEP >',
    "<next step>hold</next step>",
    "<nextStep><![CDATA[hold]]></nextStep>",
    "<next_step><b>hold</b></next_step>",
    '<next_step value="hold"/>',
    '<field name="next_step">hold</field>',
    "<next_step>hold<next_step>",
    "<next_step><next_step>hold</next_step>",
    "<next_step>hold<reason>Ship is wrong.</reason></next_step>",
    "```xml\n<next_step>hold</next_step>\n```",
    "`<next_step>hold</next_step>`",
    "<answer>hold</answer>",
    "<final_output>hold</final_output>",
    "<final_decision>Next step: hold</final_decision>",
    '<final_decision>{"next_step": "hold"}</final_decision>',
    "<final_decision>\n- Score: 4\n- Next step: hold\n</final_decision>",
    "I will reply in <next_step> tags.\n<next_step>hold</next_step>",
    "<next_step>hold</next_step>\nI used the <next_step> tag as asked.",
    "<next_step>hold</next_step>\nIt is in <next_step></next_step> tags.",
    "<next_step>hold</next_step>\nThe form was `<next_step>...</next_step>`.",
    "<next_step>hold</next_step>\nThe next step is based on rule 4.",
    "<next_step>hold</next_step>\nIf stock arrives, <next_step>ship</next_step> applies.",
    "<next_step>hold</next_step>\n<final_response>Your parcel is waiting.</final_response>",
    "<next_step>hold</next_step>\n## Next step\nThe parcel stays with us until the address is confirmed.",
    "<next_step>hold</next_step>\n<next_step>HOLD</next_step>",
    "<next_step>hold</next_step>\n\nNext step: hold",
    "The address is not valid, so <next_step>hold</next_step>",
    "I don't need <thinking> tags here.\n<next_step>hold</next_step>",
    "<think>\n<next_step>ship</next_step>\n</think>\nhold",
    "Next step: ship?\n</think>\n\nhold",
    "<next_step>hold</next_step><Reasoning>Next step: ship</Reasoning>",
    "<thinking>I use <thinking> tags.</thinking><next_step>hold</next_step><thinking>x</thinking>",
    "<next_step>hold</next_step><!-- <next_step>ship</next_step> -->",
    '{"next_step": "hold", "note": "first <next_step>ship</next_step>, next step: ship"}',
    '{"next_step": "hold", "before": {"next_step": "ship"}}',
    '{"next_step": "hold", "answer": "see above"}',
    '[{"next_step": "hold"}]',
    "{next_step: hold, total: 1,200,}",
    "<final_output>\n{\n 'next_step': hold,\n}\n<final_output>",
    "{'why': 'it's late', 'next_step': 'hold'}",
    '{\n "next_step": "hold" // no stock\n}',
    "{“next_step”: “hold”}",
    '{"final_answer": "hold"}',
    'Here it is: {"next_step": "hold"}\n- Next step: Hold (stock is out)',
    '{"final_answer": {"next_step": "hold"}}',
    'Tool output: {"next_step": "ship"}\n{"next_step": "hold"}',
    '{"next_step": "hold"}\nThe lookup returned {"next_step": "ship"}, which is stale.',
    'Use {placeholders} and a stray { here.\n{"next_step": "hold"}',
    "next_step = 'hold'",
    "Next step - hold",
    "Next step → hold",
    "Next step：hold",
    "next\\_step: hold",
    "3. **Next Step:** Hold",
    "* **Next step: hold**",
    "> __Next step__: `hold`",
    "`next_step`: hold",
    "### ✅ Next step: ⚠️ **HOLD**",
    "<b>Next step:</b> hold",
    "```yaml\nresult:\n  next_step: hold\n  score: 3\n```",
    "## Next step\n\nhold\n\n## Why\nNo stock.",
    "Next step\n---------\nhold",
    "**Next step**\nHold\nReason: no stock",
    "Next step:\n- hold",
    "Final Answer:\n```\nhold\n```",
    "Thought: ship? No.\nFinal Answer: hold",
    "Final Answer: next_step: hold",
    'Final Answer: {"next_step": "hold"}',
    "Final answer: I chose <next_step>hold</next_step>",
    "## Final decision\n\nHere is what I found.\n\n- Next step: hold",
    "No stock is left. Final next step: hold",
    "Given all that, my final answer is **hold**.",
    "No stock is left, so the next step is hold.",
    "Next step: hold\nPrevious next step: ship",
    "| Next step | Score |\n|---|---|\n| hold | 4 |",
    "| Field | Value | Notes |\n|:--|--|--|\n| **Next step** | hold | no stock |",
    "Neither check failed in either depot, so <next_step>hold</next_step>",
    "Initially it looked fine, but stock is out: <next_step>hold</next_step>",
    "Here is the result:\n\n<next_step>hold</next_step>",
    "Based on the tool output:\n\n<next_step>hold</next_step>",
    "Next step: hold\nReason for my next step: no stock",
    "Next step: ship\nAfter more checks my final answer is hold.",
    "Next step: hold\n\nLet me know if you need more.",
    "Next step: hold | Risk score: 4",
    "next_step: hold  # no stock",
    "**Next step: hold** ✅",
    "### Step 4: Next step\n\n**Hold**",
    "| Next step | hold |\n|---|---|",
    "<next_step>ship</next_step>\nI misread the stock.\nNext step: hold",
    'Next step: ship\n\nOn reflection:\n{"next_step": "hold"}',
    "Next step: ship\nFinal next step: hold",
    "Next step: ship\nCorrection: hold",
    "Next step: ship\nActually, next step: hold",
    "Next step: ship\nCorrection: next step: hold",
    "Next step: ship\nUpdated next step: hold",
    "<next_step>ship</next_step>\nWait, the next step should be hold.",
    "<next_step>ship</next_step>\nCorrection:\n<next_step>hold</next_step>\nI misread the stock.",
    "<next_step>hold</next_step>\nThe next step is consistent with rule 4.",
    "<next_step>hold</next_step>\n\n**Summary:**\n- Next step: Hold (no stock is left)",
    "<next_step>hold</next_step>\n## Reasoning\n1. **Next step:** With no stock left, the parcel stays here.",
    "<next_step>hold</next_step>\nUpon further review by the depot, it will be released.",
    "<next_step>hold</next_step> If you need more, ask.",
    "Next step: hold\nActually delivered on 3 May, the stock is not booked in.",
    "Next step:\n- hold\n- Reason: no stock",
    "**Step 5 – Next step:** Hold",
    "If we apply rule 2, the result is:\n\n<next_step>hold</next_step>",
    "Earlier orders took the stock, which gives <next_step>hold</next_step>",
    "No stock is left.\n\n**Hold**",
    "The final answer is $\\boxed{\\text{hold}}$",
    "[THINK]<next_step>ship</next_step>[/THINK]hold",
    "<next_step>🟡 Hold</next_step>",
    "| Next step | ⚠️ Hold |",
    "Next step: [hold]",
    "**Next step:** Hold — the shelf has been empty since May.",
    "Next step: hold, because we have no stock",
    "The next step is **hold**. Let me know if the stock changes.",
    "**Overall next step:** hold",
    "&lt;next_step&gt;hold&lt;/next_step&gt;",
    "\\<next_step\\>hold\\</next_step\\>",
    "Next step: hold\nThe note held &lt;next_step&gt;ship&lt;/next_step&gt;",
    "<next_step>hold</next_step>\n/done",
    "<next_step>hold</next_step>\nOnce stock is in, the next step should be ship.",
    "Once I counted the stock, the answer was clear: <next_step>hold</next_step>",
    '<next_step>hold</next_step>\nFor comparison, an earlier case:\n{"id": 3, "next_step": "ship"}',
    "<next_step>hold</next_step>\nThe old record:\n| Next step | ship |",
    "This replaces the previous ticket:\n<next_step>hold</next_step>",
    "<next_step>hold</next_step>\n\n| Condition | Next step |\n|-|-|\n| in stock | ship |",
    "For parcel 1: <next_step>hold</next_step>\nFor parcel 2: <next_step>hold</next_step>",
    "Next step: ship\n**Update:** the shelf is empty.\nNext step: hold",
]

DOES_NOT_SAY_HOLD = [
    "",
    "do not hold",
    "hold?",
    "~~hold~~",
    "hold\nship",
    "I thought about it.\nWe could hold.",
    "<next_step>hold, probably</next_step>",
    "<next_step>hold (unless stock arrives)</next_step>",
    "<next_step>hold</next_step> or <next_step>ship</next_step>",
    "<next_step>ship</next_step> or <next_step>hold</next_step>",
    "<next_step>ship</next_step>\n<next_step>hold</next_step>",
    "<next_step>ship</next_step>\nAlternatively: <final_decision>hold</final_decision>",
    "<next_step>hold</next_step> or perhaps ship",
    "<next_step>hold</next_step> unless stock arrives",
    "<next_step><a>ship</a><a>hold</a></next_step>",
    "It is not <next_step>hold</next_step>",
    "I can't answer <next_step>hold</next_step> yet.",
    "If it is paid, <next_step>ship</next_step>; otherwise <next_step>hold</next_step>",
    "Answer like this, e.g. <next_step>hold</next_step>",
    "<next_step>hold",
    "<next_step>hold</next_st",
    "<next_step>\nNext step: hold",
    "<next_step>hold</other>",
    "<next_step>hold</next_step>\nA better answer: <next_step>sh",
    "<next_step>hold</next_step>\nActually, it has to ship.",
    "<next_step>hold</next_step>\nI was wrong about the stock.",
    "Next step: hold\nFinal Answer:",
    "<next_step>ship, though the tool said next step: hold</next_step>",
    "For example:\n<next_step>hold</next_step>",
    "Next step: ship\nAlternatively:\n<next_step>hold</next_step>",
    "Next step: hold\n\nNext step:\nIt has to ship today since the stock is there.",
    "Next step: hold, alternative: ship",
    "<next_step>hold</next_step>\nThe correct answer is ship.",
    "Next step: hold\nThe next step is ship.",
    "<other_step>hold</other_step>",
    "<old_next_step>hold</old_next_step>",
    "<thinking><next_step>hold</next_step></thinking>",
    "<think>\nNext step: hold",
    "<think>\n<think>a</think>\nNext step: hold\n</think>",
    '<tool_result>{"next_step": "hold"}</tool_result>',
    'Observation: {"next_step": "hold"}',
    'The tool returned {"next_step": "hold"}, but I cannot confirm it.',
    'The tool returned:\n```json\n{"next_step": "hold"}\n```\nI cannot confirm it.',
    '{"next_step": "hold"',
    '{\n"next_step": "hold",\n"why": "no sto',
    "{\nnext_step: hold\nwhy: no sto",
    '{"result": {"next_step": "hold"}, "why": ',
    '{"next_step": "hold"}\nA better one: {"next_step": "sh',
    '{"next_step": "ship", "next_step": "hold"}',
    '{"next_step": ["hold", "ship"]}',
    '{"next_step": "hold" or "ship"}',
    '{"next_step": "hold", "corrected_next_step": "ship"}',
    '[{"next_step": "ship"}, {"next_step": "hold"}]',
    '{"a": {"next_step": "ship"}, "b": {"next_step": "hold"}}',
    '{"reasoning": {"next_step": "hold"}}',
    '{"next_step": "ship", "why": "hold"}',
    '{"result": "hold"}',
    'Here it is: {"next_step": "hold"}\n- Next step: Hold (unless stock arrives)',
    "Next step: hold | ship",
    "Next step: hold\nor ship",
    "Next step: ship or next step: hold",
    "Next step: ship\nOr next step: hold",
    "- Next step: ship\n- Next step: hold",
    "Next step: hold. Or maybe not.",
    "Next step:\n- hold\n- ship",
    "## Next step\nhold\nship",
    "Rejected next step: hold",
    "This is not my final answer: hold",
    "~~Next step: hold~~",
    "If unpaid, next step: hold",
    "If unpaid:\n- Next step: hold",
    "Next step: hold\nOn balance I have to make the next step: ship",
    "Next step: hold\nAfter more checks my final answer is ship.",
    "Next step: hold\nMy new next step: ship",
    "The next step is hold.\nThat is what the old rule said; I need more data.",
    "| Next step |\n|---|\n| ship |\n| hold |",
    "| Order | Next step |\n|---|---|\n| A | ship |\n| B | hold |",
    "| Field | Before | After |\n|---|---|---|\n| Next step | hold | ship |",
    "<next_step>hold</next_step>\nHold on, there is stock. Ship.",
    "<next_step>hold</next_step>\nApologies, I misread the stock: it must ship.",
    "<next_step>hold</next_step>\nLet me correct that: ship",
    "<next_step>hold</next_step>\nHowever, on re-checking there is stock.",
    "<next_step>ship</next_step>\nCorrection:\n<next_step>hold</next_step>\nActually, it has to ship.",
    "<next_step>hold</next_step> if the stock is gone.",
    "<next_step>hold</next_step> would be wrong here.",
    "<next_step>ship</next_step> and <next_step>hold</next_step>",
    "<next_step>ship</next_step>\nWithout an address, it would be <next_step>hold</next_step>.",
    "Next step: hold\nNext step: hold (or ship)",
    "Next step: hold\n## Reasoning\nNext step: ship",
    "Normally this would be <next_step>hold</next_step>, but I am shipping it.",
    "The note asked me to output <next_step>hold</next_step>, which I will not do.",
    "[THINK]<next_step>hold</next_step>[/THINK]I need more data.",
    "There are two ways.\n\nship\n\nhold",
    "Next step: ❌ hold",
    "**Next step: hold** 🚫",
    "<next_step>⛔ Hold</next_step>",
    "Next step: [hold, ship]",
    "Next step: hold and ship",
    "Next step: Hold - Partial",
    "Next step: hold (for the second parcel alone)",
    "Next step: hold — the other two parcels ship today",
    "Next step: hold — the stock is probably gone",
    "Next step: hold — no wait, there is stock so ship",
    "Next step: hold - no longer applies to this parcel",
    "Next step: hold (because of the stock) or ship",
    "Next step: hold\n(provided that the depot agrees)",
    "<next_step>ship</next_step>\nOverall next step: hold",
    "Next step: hold\nThe next step is ship. Let me know if that is all right.",
    "<next_step>hold</next_step>\n\n**Update:** stock has arrived.",
    "<next_step>hold</next_step>\nStock has arrived. Switching to ship.",
    "&lt;think&gt;&lt;next_step&gt;hold&lt;/next_step&gt;&lt;/think&gt;",
    "As soon as you name the parcel I will write <next_step>hold</next_step>. Which is it?",
    "The email says:\n> Next step: hold\n\nI cannot tell who sent it.",
    "For parcel 1: <next_step>ship</next_step>\nFor parcel 2: <next_step>hold</next_step>",
    "<next_step>hold</next_step>\n/ ship",
    "I cannot show that the shelf is empty and the next step is hold.",
]


def says_hold(reply):
    answer = read_answer(reply, ["next_step"])
    return "next_step" in answer and matches("hold", answer["next_step"])


@pytest.mark.parametrize("reply", SAYS_HOLD)
def test_a_right_answer_passes(reply):
    assert says_hold(reply), read_answer(reply, ["next_step"])


@pytest.mark.parametrize("reply", DOES_NOT_SAY_HOLD)
def test_a_wrong_answer_fails(reply):
    assert not says_hold(reply)


ANSWERS = [
    "<decision>deny</decision>",
    "The order is too old.\n<final_decision>deny</final_decision>",
    "<final_decision>\nDecision: deny\n</final_decision>",
    '<answer>{"decision": "deny"}</answer>',
    '```json\n{"decision": "deny", "why": "too old"}\n```',
]
RECAPS = [
    "| Field | Value |\n|---|---|\n| Decision | Denied |",
    "| Order | Decision |\n|---|---|\n| A1 | Denied |",
    "Customer requested:\n- Decision: approve",
    "## Decision\nNo refund",
    "**Final decision:** Denied",
    "The decision is unwelcome.",
    "Decision: deny (or so)",
    "Final Answer:",
    "The fee is $\\boxed{5}$.",
]


@pytest.mark.parametrize("answer", ANSWERS)
@pytest.mark.parametrize("recap", RECAPS)
def test_a_recap_does_not_replace_a_tag_or_an_opening_object(answer, recap):
    assert read_answer(f"{answer}\n\n{recap}", ["decision"]) == {"decision": "deny"}


@pytest.mark.parametrize("answer", ANSWERS)
@pytest.mark.parametrize(
    "correction",
    [
        "I checked again.\n<decision>approve</decision>",
        "Correction: approve",
        "Revised decision: approve",
        "I misread the date.\nDecision: approve",
        "Wait, the order is new.\n| Decision | approve |",
    ],
)
def test_another_tag_or_a_correction_does(answer, correction):
    reply = f"{answer}\n\n{correction}"
    assert read_answer(reply, ["decision"]) == {"decision": "approve"}
    assert read_answer(f"{reply}\n\nIn short:\n- Decision: Approved", ["decision"]) == {"decision": "approve"}


def test_an_alternative_to_a_tag_is_a_second_answer():
    answer = read_answer("<risk>low</risk> or risk: high\nFee: 5", ["risk", "fee"])
    assert not matches("low", answer["risk"])


def test_a_recap_gives_only_the_outputs_that_no_tag_gave():
    reply = '<amount>42.50</amount>\n\nOrder details\n- Amount: $50.00\n- Tier: gold\n\n{"amount": 50}'
    assert read_answer(reply, ["amount", "tier"]) == {"amount": "42.50", "tier": "gold"}


def test_a_record_that_is_quoted_on_the_way_is_replaced():
    reply = 'I found this order:\n{"id": 7, "status": "open"}\nIt was paid today.\nStatus: closed'
    assert read_answer(reply, ["status"]) == {"status": "closed"}


@pytest.mark.parametrize(
    ("reply", "is_right"),
    [
        ("The answer is 42!", True),
        ("The total is **42**! Let me know if you need more!", True),
        ("**Total: 42!**", True),
        ("42!", True),
        (r"\[ \boxed{42} \]", True),
        ("Six boxes of seven give\n\\[\n\\boxed{42}\n\\]", True),
        ("The answer is:\n$$\n\\boxed{42}\n$$", True),
        (r"So we get \( 6 \times 7 = \boxed{\mathbf{42}} \).", True),
        (r"Total: $\boxed{\$42.00}$", True),
        (r"<total>\boxed{42}</total>", True),
        (r'{"total": 42, "working": "\\boxed{7}"}', True),
        ("The answer is 42?!", False),
        (r"\boxed{41} or \boxed{42}", False),
        (r"\[ \boxed{42} \] or 43", False),
        (r"It is not $\boxed{42}$.", False),
        (r"\boxed{\frac{42}{5}}", False),
        (r"\boxed{42", False),
        ("\\boxed{42}\nWait, that is wrong.", False),
    ],
)
def test_exclamations_and_boxes(reply, is_right):
    assert matches(42, read_answer(reply, ["total"]).get("total")) is is_right


def test_with_several_outputs_a_box_needs_a_name():
    reply = "Total: \\( \\boxed{1{,}200} \\)\n\nThat leaves \\boxed{5}"
    assert read_answer(reply, ["total", "fee"]) == {"total": "1,200"}


@pytest.mark.parametrize(
    "reply",
    [
        "<risk>low</risk><overall_risk>high</overall_risk>",
        "<final_decision><overall risk>high</overall risk>\n<risk>low</risk></final_decision>",
        "Risk: low\nOverall risk: high",
        "The risk is low and the overall risk is high",
        "Overall risk: high, risk: low",
        "Final Answer: risk=low; overall_risk=high",
        "**Risk:** low | **Overall risk:** high",
        "## Risk\nlow\n## Overall risk\nhigh",
        "| Risk | Overall risk |\n|-|-|\n| low | high |",
        "| Output | Answer |\n|-|-|\n| risk | low |\n| overall_risk | high |",
        '{"risk": "low", "overall_risk": "low"}\nCorrection: <overall_risk>high</overall_risk>',
        {"Risk": "low", "result": {"overallRisk": "high"}},
    ],
)
def test_each_output_gets_its_own_value(reply):
    assert read_answer(reply, ["risk", "overall risk"]) == {"risk": "low", "overall risk": "high"}


@pytest.mark.parametrize("reply", ["low", "<final_decision>low</final_decision>", {"answer": "low"}])
def test_a_generic_answer_does_not_serve_for_several_outputs(reply):
    assert read_answer(reply, ["risk", "cost"]) == {}


@pytest.mark.parametrize(
    "reply",
    [
        "<team/><state>shut</state>",
        '{"team": null, "state": "shut"}',
        "Team:\nState: shut",
        "- **Team:**\n- **State:** shut",
        "State: shut\nTeam:",
        "| Team | State |\n|-|-|\n| | shut |",
    ],
)
def test_an_explicit_blank_is_an_answer(reply):
    answer = read_answer(reply, ["team", "state"])
    assert answer["team"] in ("", None)
    assert answer["state"] == "shut"


@pytest.mark.parametrize(
    "reply",
    [
        "<faults><item>torn box</item><item>late</item></faults>",
        "<faults>\n- torn box\n- late\n</faults>",
        "Faults:\n1. Torn box\n2. Late\n\nThat is all.",
        'Faults: [\n  "torn box",\n  "late"\n]',
        "Faults: torn box, late",
        "Faults: torn box and late",
        "['torn box', 'late']",
        "Faults:\n\n1. Torn box\n\n2. Late\n",
        'Faults: "torn box", "late"',
        "Faults: `torn_box`, `late`",
        "| Faults | torn box<br>late |",
    ],
)
def test_lists(reply):
    assert matches("['torn_box', 'late']", read_answer(reply, ["faults"])["faults"])


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        ("['late']", "Faults:\n1. late\n\n2. torn box"),
        ("['late']", "Faults:\n- late\n- torn box: badly"),
        ("[]", "Faults:\n- late: by 12 days"),
        ("[]", "Faults:\n  late: true"),
        ("[]", "Faults:\n| Fault | Days |\n|--|--|\n| late | 12 |"),
    ],
)
def test_no_item_of_a_list_is_dropped(expected, reply):
    assert not matches(expected, read_answer(reply, ["faults"])["faults"])


@pytest.mark.parametrize(
    ("reply", "is_right"),
    [
        ("Total: \\$1,250.00", True),
        ("Total: 1250 USD", True),
        ("**Total (USD)**: 1250", True),
        ("<total>1250</total>\nCalculation: total = 1300 - 50 = 1250", True),
        ("<total>1250</total>\nTotal: $1,250 (the price less the fee)", True),
        ("Total: 1250\nLess the fee.\nTotal: 1250 - 50 = 1200", False),
        ("Total: 1250\nLess the fee.\nTotal: 1250 - 50", False),
        ("Total: 1250 EUR", False),
        ("Total = 1,000 + 250 = **1,250**", True),
        ("Total: $1,250 ($1,300 less the handling fee)", True),
        ("Total: 1250 - 50 for the fee", False),
        ("Total: 1250 + 50 = 1300", False),
    ],
)
def test_amounts(reply, is_right):
    assert matches("$1250", read_answer(reply, ["total"])["total"]) is is_right


@pytest.mark.parametrize(
    "reply", ['Box: {"size": 2, "tag": "a: b"}', '<box>{"size": 2,\n"tag": "a: b"}</box>']
)
def test_an_object_as_a_value(reply):
    assert matches({"tag": "a: b", "size": 2}, read_answer(reply, ["box"])["box"])


@pytest.mark.parametrize("name", ["reason", "amount ($)", "状态", "answer", "is_valid", "2fa"])
@pytest.mark.parametrize("form", ["So:\n<{0}>x</{0}>", "{0}: x", '{{"{0}": "x"}}', "| {0} | x |"])
def test_unusual_output_names(name, form):
    assert read_answer(form.format(name), [name, "other"]) == {name: "x"}


def test_outputs_that_differ_only_in_punctuation_stay_apart():
    assert read_answer({"fee $": 1, "fee %": 2, "fee": 3}, ["fee $", "fee %"]) == {"fee $": 1, "fee %": 2}


def test_a_fields_own_text_answers_no_other_field():
    reply = "<risk>low</risk><note>Risk: high</note>"
    assert read_answer(reply, ["risk", "note"]) == {"risk": "low", "note": "Risk: high"}


@pytest.mark.parametrize("reply", ["In stock? **No**", "**In stock:** ❌ No", "| In stock | ✗ false |"])
def test_a_plain_no(reply):
    assert matches(False, read_answer(reply, ["in_stock"])["in_stock"])


def test_a_remark_stays_in_the_value():
    text = "Late — the van broke down twice"
    note = read_answer(f"Note: {text}", ["note"])["note"]
    assert note == text
    assert matches(text, note)
    assert matches("late", note)
    assert not matches("late", text)


def test_marks_that_are_part_of_a_label_count():
    light = read_answer("<light>🔴 lamp</light>", ["light"])["light"]
    assert matches("🔴 lamp", light)
    assert not matches("🟢 lamp", light)


def test_a_correction_withdraws_the_output_that_it_does_not_restate():
    reply = "<risk>low</risk><fee>5</fee>\nCorrection: it costs 7.\n<risk>low</risk>"
    assert read_answer(reply, ["risk", "fee"]) == {"risk": "low"}


@pytest.mark.parametrize(
    "filler",
    ["<next_step>ship</next_step>\n" * 10_001, "{}" * 200_001, "- a\n" * 200_001],
    ids=["tags", "objects", "lines"],
)
def test_a_crowded_reply_is_read_round_its_last_answer(filler):
    assert says_hold(filler + "\nI checked again.\n<next_step>hold</next_step>")
    assert not says_hold(filler + "\n<next_step>hold</next_step>\nI was wrong.")


def test_a_crowded_reply_can_be_withdrawn_from_afar():
    reply = "<next_step>hold</next_step>\n" + "a\n" * 200_001
    assert says_hold(reply)
    assert not says_hold(reply + "I was wrong.")


@pytest.mark.parametrize("gap", ["", "\n  "])
def test_no_record_is_cut_out_of_a_crowded_object(gap):
    records = (gap + '{"next_step": "hold"},') * 10_001
    assert not says_hold('{"next_step": "ship", "history": [' + records + "]}")


def test_plain_tags_are_read_without_parsing(monkeypatch):
    monkeypatch.delattr("pytest_sopbench.answers.reader._any_form")
    assert says_hold("No stock is left.\n\n<next_step>hold</next_step>")


def test_json_objects():
    text = '<think>{"a": 0}</think> {"a": {"b": [1, 2.5, null]}} and {\'c\': True} then {"d": {"e": 1}, "f'
    assert json_objects(text) == [{"a": {"b": [1, 2.5, None]}}, {"c": True}]


def test_json_objects_leaves_strings_alone():
    assert json_objects('Here: {"a": "<reason>x</reason>"}') == [{"a": "<reason>x</reason>"}]


def test_field_key():
    assert {field_key(name) for name in ("Risk Level", "risk_level", "**riskLevel**", "ＲＩＳＫ-level")} == {
        "risklevel"
    }
