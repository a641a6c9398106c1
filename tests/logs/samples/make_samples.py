"""Writes the files beside it: real instrumentation packages watch scripted conversations on loopback.

In an environment of its own, from the repository's root:

    pip install openai anthropic opentelemetry-sdk opentelemetry-exporter-otlp-json-file==0.66b1 \
        opentelemetry-instrumentation-genai-openai==1.3b0 \
        opentelemetry-instrumentation-genai-anthropic==1.3b0 \
        openinference-instrumentation-openai==0.1.81 openinference-instrumentation-anthropic==3.1.0 \
        langsmith langchain-openai
    PYTHONPATH=tests python tests/logs/samples/make_samples.py

Each file holds the conversation about order A1, which is looked up and then refunded, or about B2, which
is refunded with no look-up, or both.
"""

import json
import os
import re
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import anthropic
import openai
from opentelemetry.exporter.otlp.json.file import FileSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from support.loopback import Provider, Reply

HERE = Path(__file__).parent
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
SYSTEM = "Follow the refund procedure."
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}}
RESULTS = {"get_order": '{"status": "delivered"}', "issue_refund": '{"refunded": true}'}
FUNCTIONS = [{"name": name, "parameters": SCHEMA} for name in RESULTS]
CHAT_TOOLS = [{"type": "function", "function": function} for function in FUNCTIONS]


def script(request):
    order = {"order_id": request.user[-2:]}
    replies = ["Shall I refund it?", Reply(calls=[("issue_refund", order)]), "It takes 5 to 7 days."]
    if order["order_id"] == "A1":
        replies.insert(0, Reply(calls=[("get_order", order)]))
    return replies[request.turn]


def turns(order):
    return [f"Refund order {order}", "Yes"]


def chat(order, client=None):
    client, history = client or openai.OpenAI(), [{"role": "system", "content": SYSTEM}]
    for turn in turns(order):
        history.append({"role": "user", "content": turn})
        while True:
            reply = client.chat.completions.create(model="scripted", messages=history, tools=CHAT_TOOLS)
            said = reply.choices[0].message
            history.append(said.model_dump(exclude_none=True))
            if not said.tool_calls:
                break
            for call in said.tool_calls:
                result = RESULTS[call.function.name]
                history.append({"role": "tool", "tool_call_id": call.id, "content": result})


def chained_responses(order):
    client, previous = openai.OpenAI(), openai.omit
    tools = [{"type": "function", **function} for function in FUNCTIONS]
    for turn in turns(order):
        new = [{"role": "user", "content": turn}]
        while new:
            reply = client.responses.create(
                model="scripted", instructions=SYSTEM, input=new, tools=tools, previous_response_id=previous
            )
            previous, new = reply.id, []
            for item in reply.output:
                if item.type == "function_call":
                    result = RESULTS[item.name]
                    new.append({"type": "function_call_output", "call_id": item.call_id, "output": result})


def messages(order):
    client, history = anthropic.Anthropic(), []
    tools = [{"name": name, "input_schema": SCHEMA} for name in RESULTS]
    for turn in turns(order):
        new = turn
        while new:
            history.append({"role": "user", "content": new})
            reply = client.messages.create(
                model="scripted", max_tokens=100, system=SYSTEM, messages=history, tools=tools
            )
            blocks = [block.model_dump(exclude_none=True) for block in reply.content]
            history.append({"role": "assistant", "content": blocks})
            new = [
                {"type": "tool_result", "tool_use_id": block.id, "content": RESULTS[block.name]}
                for block in reply.content
                if block.type == "tool_use"
            ]


@contextmanager
def traced(name, instrumentor, attributes=128):
    path = HERE / f"{name}.jsonl"
    path.unlink(missing_ok=True)
    limits = SpanLimits(max_span_attributes=attributes)
    provider = TracerProvider(resource=Resource({"service.name": "shop"}), span_limits=limits)
    provider.add_span_processor(SimpleSpanProcessor(FileSpanExporter(str(path))))
    instrumentor.instrument(tracer_provider=provider)
    yield provider.get_tracer("shop")
    instrumentor.uninstrument()
    provider.shutdown()


def genai():
    from opentelemetry.instrumentation.genai.anthropic import AnthropicInstrumentor
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

    with traced("genai_no_content", OpenAIInstrumentor()):
        chat("B2")
    os.environ[CAPTURE] = "SPAN_ONLY"
    with traced("genai_chat", OpenAIInstrumentor()):
        chat("A1")
        chat("B2")
    with traced("genai_anthropic", AnthropicInstrumentor()):
        messages("A1")
    with traced("genai_responses", OpenAIInstrumentor()):
        chained_responses("A1")


def openinference():
    from openinference.instrumentation import TraceConfig, using_session
    from openinference.instrumentation.anthropic import AnthropicInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

    with traced("openinference_chat", OpenAIInstrumentor()):
        for order in ("A1", "B2"):
            with using_session(order):
                chat(order)
    with traced("openinference_anthropic", AnthropicInstrumentor()):
        messages("A1")
    with traced("openinference_responses", OpenAIInstrumentor()):
        chained_responses("A1")
    # A low limit does to a short conversation what the usual 128 does to a long one.
    with traced("openinference_dropped", OpenAIInstrumentor(), attributes=24), using_session("A1"):
        chat("A1")
    os.environ["OPENINFERENCE_HIDE_INPUTS"] = os.environ["OPENINFERENCE_HIDE_OUTPUTS"] = "true"
    assert TraceConfig().hide_inputs
    with traced("openinference_hidden", OpenAIInstrumentor()), using_session("B2"):
        chat("B2")


def langsmith_runs():
    """The runs as LangChain's tracer holds them, before LangSmith's service has stored them."""
    from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
    from langchain_core.tracers import LangChainTracer
    from langchain_openai import ChatOpenAI

    runs = []

    class Collector(LangChainTracer):
        def _on_llm_end(self, run):
            runs.append(run)

    collector = Collector(client=Mock())
    model = ChatOpenAI(model="scripted").bind_tools(CHAT_TOOLS)
    history = [SystemMessage(SYSTEM)]
    for turn in turns("A1"):
        new = [HumanMessage(turn)]
        while new:
            history += new
            said = model.invoke(history, {"callbacks": [collector], "metadata": {"thread_id": "A1"}})
            history.append(said)
            new = [ToolMessage(RESULTS[call["name"]], tool_call_id=call["id"]) for call in said.tool_calls]
    kept = {"id", "run_type", "start_time", "inputs", "outputs", "extra", "trace_id", "dotted_order", "error"}
    lines = [json.dumps({key: getattr(run, key) for key in sorted(kept)}, default=str) for run in runs]
    (HERE / "langsmith_langchain.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    with Provider(script) as server:
        os.environ |= server.env() | {"LANGSMITH_TRACING": "false"}
        genai()
        openinference()
        langsmith_runs()
    assert not server.refused
    for sample in HERE.glob("*.jsonl"):
        sample.write_text(re.sub(rf"\b{server.url.rpartition(':')[2]}\b", "8000", sample.read_text()))
