"""The provider: routes a request, checks it, and asks the script for the answer."""

import contextlib
import json
import math
import re
import threading
from dataclasses import replace
from gzip import compress
from urllib.parse import unquote

from . import bedrock, chat, gemini, messages, ollama, responses, vertex, wire
from .conversation import Refused, require
from .listener import Listener
from .script import Fault, Reply, Request

# Secrets that must never turn up in a recording or a report.
KEY = "loopback-secret-key"
COOKIE = "loopback-secret-cookie"
ORGANISATION = "org-loopback-secret"

DIALECTS = {
    "anthropic": messages,
    "bedrock": bedrock,
    "vertex": vertex,
    "openai": chat,
    "gemini": gemini,
    "ollama": ollama,
}
ACCOUNT_HEADERS = {
    "anthropic": ("request-id", "anthropic-organization-id"),
    "openai": ("x-request-id", "openai-organization"),
    "responses": ("x-request-id", "openai-organization"),
    "bedrock": ("x-amzn-requestid", "x-amzn-organization-id"),
}
BEDROCK_PATH = r"/model/(.+)/(converse|converse-stream|invoke|invoke-with-response-stream)"
VERTEX_PATH = (
    r"/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/(.+):(rawPredict|streamRawPredict)"
)
GEMINI_PATH = r"/v1\w*/(?:.*publishers/google/)?models/(.+):(generateContent|streamGenerateContent)"
FIXED_PATHS = {"/v1/messages": "anthropic", "/v1/chat/completions": "openai", "/v1/responses": "responses"}


class Provider:
    """Serves every API from ``script`` for the length of a ``with`` block.

    The script takes a ``Request`` and returns a ``Reply``, a ``Fault`` or text. It runs on the
    connection's thread and never sees a refused request. If it raises, the client gets a 400 and the
    exception is raised again at the end of the block. ``script``, ``latency`` (seconds for each request)
    and ``gzip`` can be changed while the provider runs. Only a client that accepts gzip gets it.
    """

    def __init__(self, script, latency=0.0, gzip=False):
        self.script = script
        self.latency = latency
        self.gzip = gzip
        self.requests = []
        self.refused = []
        self.most_at_once = 0
        self._at_once = 0
        self._cache = set()
        self._dialects = DIALECTS | {"responses": responses.Api()}
        self._own_routes = {}
        self._script_errors = []
        self._lock = threading.Lock()

    def __enter__(self):
        self._stopped = threading.Event()
        self._listener = Listener(self._handle)
        self.url = f"http://127.0.0.1:{self._listener.port}"
        return self

    def __exit__(self, *exception):
        self._listener.close()
        self._stopped.set()
        if self._script_errors:
            raise self._script_errors[0]

    def env(self):
        """The environment variables that point each SDK here."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "loopback",
            "CLOUD_ML_REGION": "us-east5",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "GEMINI_API_KEY": KEY,
            "NO_GCE_CHECK": "true",
            "OLLAMA_HOST": self.url,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def answer_with(self, path, answer):
        """Serve this path from a function of the request's body, which returns the JSON to send."""
        self._own_routes[path] = answer

    def _handle(self, path, headers, raw):
        request = _route(path, headers, raw)
        if answer := self._own_routes.get(path):
            self.requests.append(request)
            return wire.Response(wire.encode(answer(request.body)))
        with self._counted():
            response = self._respond(request)
        if response is None:
            return None
        extra = {"set-cookie": f"_visit={COOKIE}; Path=/; HttpOnly"}
        if request.api in ACCOUNT_HEADERS:
            request_id, organisation = ACCOUNT_HEADERS[request.api]
            extra |= {request_id: wire.new_id("req_"), organisation: ORGANISATION}
        if self.gzip and "gzip" in headers.get("accept-encoding", ""):
            response = replace(response, body=compress(response.body, 1))
            extra["content-encoding"] = "gzip"
        return replace(response, headers=response.headers | extra)

    @contextlib.contextmanager
    def _counted(self):
        with self._lock:
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            yield
        finally:
            with self._lock:
                self._at_once -= 1

    def _respond(self, request):
        dialect = self._dialects[request.api]
        try:
            conversation = _read(dialect, request)
        except Refused as refusal:
            self.requests.append(request)
            self.refused.append(f"{request.api}: {refusal}")
            return dialect.fail(request, refusal.fault)
        request = replace(request, **conversation.summary())
        self.requests.append(request)
        if self.latency and self._stopped.wait(self.latency):
            return None
        try:
            return self._play(request, conversation)
        except BaseException as error:  # pytest.fail() in a script is not an Exception
            self._script_errors.append(error)
            return dialect.fail(request, Fault(400, f"The loopback script raised {error!r}"))

    def _play(self, request, conversation):
        dialect = self._dialects[request.api]
        outcome = self.script(request)
        if isinstance(outcome, Fault):
            if outcome.kind == "dropped":
                return None
            return _with_wait(dialect.fail(request, outcome), outcome, request)
        reply = Reply(outcome) if isinstance(outcome, str) else outcome
        if not isinstance(reply, Reply):
            raise TypeError(f"A script returns a Reply, a Fault or text, not {outcome!r}")
        with self._lock:
            counts = conversation.input_tokens(request.model, self._cache)
        said = (reply.thinking or "") + reply.text + (json.dumps(reply.calls) if reply.calls else "")
        return dialect.answer(request, reply, wire.Usage(*counts, wire.tokens(len(said.encode()))))


def _route(path, headers, raw):
    try:
        body = json.loads(raw, parse_constant=_not_json)
    except ValueError:
        body = None
    body = body if isinstance(body, dict) else {}
    route = path.partition("?")[0]
    if found := re.fullmatch(BEDROCK_PATH, route):
        return Request("bedrock", path, headers, body, unquote(found[1]), found[2].endswith("stream"))
    if found := re.fullmatch(VERTEX_PATH, route):
        return Request("vertex", path, headers, body, unquote(found[1]), bool(body.get("stream")))
    if found := re.fullmatch(GEMINI_PATH, route):
        return Request("gemini", path, headers, body, unquote(found[1]), found[2].startswith("stream"))
    if route == "/api/chat":
        return Request("ollama", path, headers, body, body.get("model", ""), body.get("stream") is not False)
    # An unknown path is refused in the shape that its client expects.
    api = FIXED_PATHS.get(route, "anthropic" if "anthropic-version" in headers else "openai")
    return Request(api, path, headers, body, body.get("model", ""), bool(body.get("stream")))


def _not_json(constant):
    raise ValueError(f"{constant} is not JSON")


def _read(dialect, request):
    route = request.path.partition("?")[0]
    known = request.api not in FIXED_PATHS.values() or route in FIXED_PATHS
    require(known, f"Not found: {route}", 404)
    require(request.body, "The request body is not a valid JSON object.")
    try:
        return dialect.read(request)
    except (AttributeError, KeyError, TypeError, UnicodeError) as error:
        raise Refused(f"Malformed input request: {error!r}") from error


def _with_wait(response, fault, request):
    if request.api == "gemini":
        return response
    # The SDKs take a wait of zero as no advice, and then back off for half a second or more.
    milliseconds = str(max(1, round(fault.retry_after * 1000)))
    if request.api == "bedrock":
        wait = {"x-amz-retry-after": milliseconds, "retry-after-ms": milliseconds}
    else:
        wait = {"retry-after-ms": milliseconds, "retry-after": str(math.ceil(fault.retry_after))}
    return replace(response, headers=response.headers | wait)
