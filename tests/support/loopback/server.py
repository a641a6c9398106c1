"""The provider: routes a request, checks it, and asks the script for the answer."""

import contextlib
import json
import math
import re
import threading
from dataclasses import replace
from gzip import compress
from urllib.parse import unquote

from . import bedrock, chat, gemini, messages, ollama, responses, sigv4, vertex, wire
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
# The faults that only some APIs can express.
FAULT_APIS = {
    "failed": ("openai", "responses"),
    "queued": ("responses",),
    "filtered": ("openai", "responses", "gemini"),
    "gemini_quota": ("openai", "gemini"),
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
    and the other settings can be changed while the provider runs.

    Only a client that accepts ``gzip`` gets it. A ``rate_limit`` is a ``RateLimit``, which all APIs share.
    Without ``call_ids``, calls have no id on Chat Completions and Gemini. With ``verify_signatures``, a
    request to Bedrock must be signed with ``KEY`` for this host.

    ``requests`` holds all that arrived, ``served`` those that got a reply and so would have been paid for,
    ``throttled`` those that the limit turned away, and ``refused`` the reason for each invalid one.
    """

    def __init__(
        self, script, latency=0.0, gzip=False, rate_limit=None, call_ids=True, verify_signatures=False
    ):
        self.script = script
        self.latency = latency
        self.gzip = gzip
        self.rate_limit = rate_limit
        self.call_ids = call_ids
        self.verify_signatures = verify_signatures
        self.requests = []
        self.served = []
        self.throttled = []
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
        """Serve this path from a function of the request's body, which returns JSON or a ``Response``."""
        self._own_routes[path] = answer

    def _handle(self, path, headers, raw):
        request = _route(path, headers, raw)
        if answer := self._own_routes.get(path):
            self.requests.append(request)
            answered = answer(request.body)
            return answered if isinstance(answered, wire.Response) else wire.Response(wire.encode(answered))
        with self._counted():
            response = self._respond(replace(request, call_ids=self.call_ids), raw)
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

    def _respond(self, request, raw):
        dialect = self._dialects[request.api]
        try:
            if self.verify_signatures and request.api == "bedrock":
                sigv4.verify(request, raw, self.url.removeprefix("http://"), KEY)
            conversation = _read(dialect, request)
        except Refused as refusal:
            self.requests.append(request)
            self.refused.append(f"{request.api}: {refusal}")
            return dialect.fail(request, refusal.fault)
        request = replace(request, **conversation.summary())
        self.requests.append(request)
        if self.rate_limit and (wait := self.rate_limit.take()):
            self.throttled.append(request)
            return _fail(dialect, request, Fault(429, retry_after=wait, kind="throttled"))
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
            return None if outcome.kind == "dropped" else _fail(dialect, request, outcome)
        reply = Reply(outcome) if isinstance(outcome, str) else outcome
        if not isinstance(reply, Reply):
            raise TypeError(f"A script returns a Reply, a Fault or text, not {outcome!r}")
        with self._lock:
            counts = conversation.input_tokens(request.model, self._cache)
        said = (reply.thinking or "") + reply.text + (json.dumps(reply.calls) if reply.calls else "")
        response = dialect.answer(request, reply, wire.Usage(*counts, wire.tokens(len(said.encode()))))
        self.served.append(request)
        return response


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


def _fail(dialect, request, fault):
    if request.api not in FAULT_APIS.get(fault.kind, [request.api]):
        raise ValueError(f"The fault {fault.kind} does not exist on {request.api}")
    response = dialect.fail(request, fault)
    return replace(response, headers=response.headers | _wait_headers(request, fault))


def _wait_headers(request, fault):
    if request.api == "gemini" or fault.status == 200 or fault.kind in ("gemini_quota", "usage_limit"):
        return {}
    seconds = {"retry-after": str(math.ceil(fault.retry_after))}
    if fault.kind == "throttled" and request.api in ("anthropic", "vertex", "ollama"):
        return seconds
    # The SDKs take a wait of zero as no advice, and then back off for half a second or more.
    milliseconds = str(max(1, round(fault.retry_after * 1000)))
    if request.api == "bedrock":
        return {"x-amz-retry-after": milliseconds, "retry-after-ms": milliseconds}
    return {"retry-after-ms": milliseconds} | seconds
