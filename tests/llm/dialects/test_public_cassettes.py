"""Real replies, as other projects recorded them, are read as each provider's own SDK reads them."""

import os
from collections import Counter
from pathlib import Path

import pytest
from support.public_cassettes import NO_ANSWER, Reading, cassettes_in, model_calls, read_by_sdk

from pytest_sopbench.llm.dialects import read_request


def our_reading(request, response):
    reply = response.reply(request.dialect)
    if reply is None or reply.outage:
        return NO_ANSWER
    message = reply.message
    calls = [(call.name, call.arguments) for call in message.calls]
    return Reading(message.text, calls, message.stop, reply.tokens.input, reply.tokens.output)


# The SDKs warn of the fields that other servers add.
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("project", ["PYDANTIC_AI", "LANGCHAIN_AWS", "OPENLLMETRY"])
def test_no_reply_is_misread(project):
    variable = f"SOPBENCH_{project}_CHECKOUT"
    if not os.environ.get(variable):
        pytest.skip(f"{variable} names no checkout")
    counts, misread, unread = Counter(), [], []
    for path, cassette in cassettes_in(Path(os.environ[variable])):
        for request, response in model_calls(cassette):
            expected = read_by_sdk(request, response)
            counts[request.dialect.name if expected else "in no format of ours"] += 1
            if expected and (found := our_reading(request, response)) != expected:
                misread.append((path.name, found, expected))
            if expected and isinstance(request.body, dict) and not read_request(request.path, request.body):
                unread.append(path.name)
    print(f"\n{project}: {dict(counts)}")
    assert counts
    assert misread == []
    assert unread == []
