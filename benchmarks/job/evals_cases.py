"""The job in pydantic-evals: a dataset of one case for each cassette.

The agent is a bare loop over one shared client, which does less work than a pydantic-ai ``Agent``.
"""

import json

import desk
import openai
import pytest
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

CLIENT = openai.OpenAI()
TOOLS = {each.__name__: each for each in desk.TOOLS}
SPECS = [{"type": "function", "function": spec} for spec in desk.specs("parameters")]


async def agent(question):
    messages = [{"role": "system", "content": desk.PROCEDURE}, {"role": "user", "content": question}]
    while True:
        response = CLIENT.chat.completions.create(model="scripted", messages=messages, tools=SPECS)
        reply = response.choices[0].message
        if not reply.tool_calls:
            return desk.decision_in(reply.content)
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


@pytest.mark.vcr
def test_refund(row):
    case = Case(inputs=desk.question(row["order_id"], row["message"]), expected_output=row["decision"])
    dataset = Dataset(name="refunds", cases=[case], evaluators=[EqualsExpected()])
    (result,) = dataset.evaluate_sync(agent, progress=False).cases
    assert result.assertions["EqualsExpected"].value
