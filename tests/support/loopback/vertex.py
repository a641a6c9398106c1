"""Claude on Google's Vertex AI: rawPredict and streamRawPredict, with Anthropic's body."""

from . import gemini, messages, wire
from .conversation import require, require_fields
from .script import Fault

VERSIONS = ("vertex-2023-10-16", "2026-10-21")  # the anthropic SDK sends the second
# Google's front end answers with these before the model is reached.
GOOGLE_STATUSES = (401, 403, 404, 429)
FAULTS = {"no_credit": Fault(403, "This API method requires billing to be enabled.")}

answer = messages.answer


def read(request):
    """Check a request as the service would, and return its conversation."""
    token = request.headers.get("authorization", "").removeprefix("Bearer").strip()
    require(token, "Request is missing required authentication credential.", 401)
    options = f"anthropic_beta context_management {messages.OPTIONS}"
    require_fields(request.body, "", "anthropic_version max_tokens messages", options)
    require(request.body["anthropic_version"] in VERSIONS, "anthropic_version: Invalid API version")
    return messages.read_body(request)


def fail(request, fault):
    """The response that carries a fault."""
    fault = FAULTS.get(fault.kind, fault)
    if fault.kind == "unknown_model":
        fault = Fault(
            404, f"Publisher Model `{request.model}` was not found or your project lacks access to it."
        )
    if fault.status not in GOOGLE_STATUSES:
        return messages.fail(request, fault)
    if fault.status == 429 and not fault.message:
        fault = Fault(429, "Quota exceeded for online_prediction_requests_per_base_model.")
    body = gemini.error_body(fault)
    return wire.Response(wire.encode([body] if request.stream else body), fault.status)
