"""The agent with its own client, under pytest-recording alone."""

import desk
import pytest
from own_agent import decide

TOOLS = {each.__name__: each for each in desk.TOOLS}


@pytest.mark.vcr
def test_refund(row):
    answer = decide(row, lambda name, arguments: TOOLS[name](**arguments))
    assert desk.decision_in(answer) == row["decision"]
