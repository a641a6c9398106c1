"""Agents with HTTP clients of their own, for the ``orders`` suite. A project imports one as its own."""

import json
import os
import textwrap
import urllib.request

AGENT = "--sop-agent=mine:agent"
NONE = "--sop-record=none"
CLAUDE = "claude-sonnet-4-6"
ON_BEDROCK = f"us.anthropic.{CLAUDE}"


def write_agent(project, source, cases=2):
    project.suite(cases=cases)
    project.write("mine.py", f"from support.own_agents import *\n{textwrap.dedent(source)}")


def record_and_replay(project, *options):
    """Both runs must give one report, the second with no key and no call."""
    live = project.run(AGENT, *options)
    assert live.report, live.text
    project.without_keys()
    replayed = project.run(AGENT, NONE, *options)
    assert (replayed.calls, replayed.report, project.server.refused) == (0, live.report, [])
    return live


def hello(text="order_id: A1", **more):
    return {"model": CLAUDE, "max_tokens": 100, "messages": [{"role": "user", "content": text}], **more}


def messages_url():
    return f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages"


def headers():
    key = os.environ["ANTHROPIC_API_KEY"]
    return {"x-api-key": key, "anthropic-version": "2023-06-01", "content-type": "application/json"}


def _anthropic_turns(task, model):
    """Yields each request and is sent the blocks of its reply, so that sync and async agents share it."""
    body = hello(task.prompt, model=model, system=task.sop, tools=task.tools.anthropic_specs)
    while True:
        blocks = yield body
        uses = [block for block in blocks if block["type"] == "tool_use"]
        if not uses:
            yield blocks[-1]["text"]
        said = [{key: use[key] for key in ("type", "id", "name", "input")} for use in uses]
        texts = {use["id"]: task.tools.run(use["name"], use["input"]).text for use in uses}
        results = [{"type": "tool_result", "tool_use_id": key, "content": texts[key]} for key in texts]
        body["messages"] += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]


def _openai_turns(task):
    messages = [{"role": "system", "content": task.sop}, {"role": "user", "content": task.prompt}]
    while True:
        said = yield {"model": "gpt-4o", "messages": messages, "tools": task.tools.openai_specs}
        if not said.tool_calls:
            yield said.content
        [call] = said.tool_calls
        name, arguments = call.function.name, call.function.arguments
        asked = {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}
        messages.append({"role": "assistant", "tool_calls": [asked]})
        messages.append(
            {"role": "tool", "tool_call_id": call.id, "content": task.tools.run(name, arguments).text}
        )


def _drive(turns, ask):
    step = next(turns)
    while not isinstance(step, str):
        step = turns.send(ask(step))
    return step


async def _drive_async(turns, ask):
    step = next(turns)
    while not isinstance(step, str):
        step = turns.send(await ask(step))
    return step


def with_anthropic(client, stream=False, model=CLAUDE):
    def ask(body):
        if not stream:
            return client.messages.create(**body).to_dict()["content"]
        with client.messages.stream(**body) as events:
            return events.get_final_message().to_dict()["content"]

    async def ask_async(body):
        if not stream:
            return (await client.messages.create(**body)).to_dict()["content"]
        async with client.messages.stream(**body) as events:
            return (await events.get_final_message()).to_dict()["content"]

    if type(client).__name__.startswith("Async"):
        return lambda task: _drive_async(_anthropic_turns(task, model), ask_async)
    return lambda task: _drive(_anthropic_turns(task, model), ask)


def with_openai(client, stream=False):
    def ask(body):
        if not stream:
            return client.chat.completions.create(**body).choices[0].message
        with client.chat.completions.stream(**body, stream_options={"include_usage": True}) as events:
            return events.get_final_completion().choices[0].message

    async def ask_async(body):
        if not stream:
            return (await client.chat.completions.create(**body)).choices[0].message
        async with client.chat.completions.stream(**body, stream_options={"include_usage": True}) as events:
            return (await events.get_final_completion()).choices[0].message

    if type(client).__name__.startswith("Async"):
        return lambda task: _drive_async(_openai_turns(task), ask_async)
    return lambda task: _drive(_openai_turns(task), ask)


def with_converse(client, stream=False):
    def ask(**body):
        if not stream:
            return client.converse(**body)["output"]["message"]["content"][-1]
        events = list(client.converse_stream(**body)["stream"])
        deltas = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
        text = "".join(each.get("text") or each.get("toolUse", {}).get("input", "") for each in deltas)
        for start in (
            event["contentBlockStart"]["start"] for event in events if "contentBlockStart" in event
        ):
            return {"toolUse": {**start["toolUse"], "input": json.loads(text)}}
        return {"text": text}

    def agent(task):
        messages = [{"role": "user", "content": [{"text": task.prompt}]}]
        setup = {"system": [{"text": task.sop}], "toolConfig": {"tools": task.tools.bedrock_specs}}
        while use := (block := ask(modelId=ON_BEDROCK, messages=messages, **setup)).get("toolUse"):
            content = [{"text": task.tools.run(use["name"], use["input"]).text}]
            result = {"toolResult": {"toolUseId": use["toolUseId"], "content": content}}
            messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]
        return block["text"]

    return agent


def with_invoke(client):
    def ask(body):
        sent = {**body, "anthropic_version": "bedrock-2023-05-31"}
        model = sent.pop("model")
        return json.load(client.invoke_model(modelId=model, body=json.dumps(sent))["body"])["content"]

    return lambda task: _drive(_anthropic_turns(task, ON_BEDROCK), ask)


def with_post(post):
    return lambda task: _drive(_anthropic_turns(task, CLAUDE), lambda body: post(body)["content"])


def post_with_requests(body, query=""):
    import requests

    response = requests.post(messages_url() + query, json=body, headers=headers())
    response.raise_for_status()
    return response.json()


def post_with_urllib(body):
    sent = {**headers(), "accept-encoding": "gzip"}
    with urllib.request.urlopen(
        urllib.request.Request(messages_url(), json.dumps(body).encode(), sent)
    ) as reply:
        return json.load(reply)


def anthropic_sdk(name="Anthropic", **options):
    import anthropic

    return getattr(anthropic, name)(**options)


def openai_sdk(name="OpenAI", **options):
    import openai

    return getattr(openai, name)(**options)


def boto3_sdk(**options):
    import boto3

    return boto3.Session(**options).client("bedrock-runtime")


ONE_FOR_EACH_SDK = [
    "with_anthropic(anthropic_sdk())",
    "with_openai(openai_sdk())",
    "with_converse(boto3_sdk())",
]
