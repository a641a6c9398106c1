import contextlib

import pytest
from support.loopback import Provider, clients


@pytest.fixture(scope="module")
def shared_provider():
    """One for the module, because building an SDK client costs more than most of these tests."""
    with Provider(None) as provider:
        yield provider


@pytest.fixture(autouse=True)
def provider(shared_provider):
    shared_provider.script = lambda request: "ok"
    shared_provider.gzip = False
    shared_provider.rate_limit = None
    shared_provider.call_ids = True
    shared_provider.verify_signatures = False
    shared_provider.requests.clear()
    shared_provider.served.clear()
    shared_provider.throttled.clear()
    shared_provider.refused.clear()
    return shared_provider


@pytest.fixture(scope="module")
def claude(shared_provider):
    with clients.anthropic_client(shared_provider) as client:
        yield client


@pytest.fixture(scope="module")
def gpt(shared_provider):
    with clients.openai_client(shared_provider) as client:
        yield client


@pytest.fixture(scope="module")
def bedrock(shared_provider):
    with contextlib.closing(clients.bedrock_client(shared_provider)) as client:
        yield client


@pytest.fixture(scope="module")
def gemini(shared_provider):
    with clients.gemini_client(shared_provider) as client:
        yield client
