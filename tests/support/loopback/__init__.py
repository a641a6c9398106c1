"""A scripted stand-in on 127.0.0.1 for Anthropic, Bedrock, Vertex, OpenAI, Gemini and Ollama.

    def script(request):
        return "shipped" if request.results else Reply(calls=[("get_order", {"order_id": "A1"})])

    with Provider(script) as provider:
        ...  # point a client at provider.url, or a process at provider.env()
    assert not provider.refused

Field names, limits and error classes follow the SDKs' own types. The other rules, and the wording of
the errors, imitate the hosted services from their docs and from public reports, and were not compared
with them. ``models.py`` names the models that have rules of their own.
"""

from .limit import RateLimit
from .script import Fault, Reply, Request
from .server import COOKIE, KEY, ORGANISATION, Provider

__all__ = ["COOKIE", "KEY", "ORGANISATION", "Fault", "Provider", "RateLimit", "Reply", "Request"]
