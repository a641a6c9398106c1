"""The environment that sends a process's SDKs to the proxy."""

import os
from dataclasses import replace

from pytest_sopbench.llm.credentials import STAND_IN
from pytest_sopbench.llm.dialects import DIALECTS
from pytest_sopbench.llm.endpoint import Endpoint
from pytest_sopbench.llm.proxy.server import HOST

MCP_ROUTE = "mcp"


def endpoints() -> dict[str, Endpoint]:
    """Return the endpoints that are known or configured, by their routes."""
    found = {}
    for dialect in DIALECTS:
        for endpoint in dialect.endpoints:
            if endpoint.default or endpoint.configured():
                # A copy, since an endpoint keeps the credentials that it has found.
                found[endpoint.route] = replace(endpoint)
    return found


def environment(url: str, is_live: bool) -> dict[str, str]:
    """Return this process's environment, changed for one whose path on the proxy is ``url``."""
    variables = dict(os.environ)
    variables["SOP_MCP_URL"] = f"{url}/{MCP_ROUTE}"
    for route, endpoint in endpoints().items():
        variables[endpoint.variable] = f"{url}/{route}"
        if not is_live:
            # Real keys go too, so that a client which goes round the proxy cannot spend in a replay.
            variables.update(dict.fromkeys(endpoint.keys, STAND_IN))
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        variables["NO_PROXY"] = variables["no_proxy"] = f"{direct},{HOST}" if direct else HOST
    # The OpenAI Agents SDK uploads traces straight to OpenAI, which looks like a model call round the proxy.
    variables.setdefault("OPENAI_AGENTS_DISABLE_TRACING", "1")
    # Python holds back what it prints to a pipe, and may not write it as UTF-8.
    variables["PYTHONUNBUFFERED"] = "1"
    variables["PYTHONIOENCODING"] = "utf-8"
    return variables
