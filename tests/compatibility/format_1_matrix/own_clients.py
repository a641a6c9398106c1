"""Agents with clients of their own. Each writes out its requests, so that no SDK's upgrade changes them."""

import json
import os
import time
import urllib.request

from pytest_sopbench import Message

CLAUDE = "claude-sonnet-4-6"
BEDROCK_CLAUDE = "us.anthropic.claude-sonnet-4-6"
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
TOOL = {"name": "get_order", "description": "Look up an order."}
FUNCTION = {**TOOL, "parameters": SCHEMA}


def address(path):
    return os.environ["ANTHROPIC_BASE_URL"] + path


def post(path, body):
    headers = {"content-type": "application/json", "authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    request = urllib.request.Request(address(path), json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return response.read().decode()


def messages_loop(task, send):
    messages = [{"role": "user", "content": task.prompt}]
    body = {"max_tokens": 500, "system": task.sop, "tools": [{**TOOL, "input_schema": SCHEMA}]}
    block = send(**body, messages=messages)["content"][0]
    call = {"type": "tool_use", "id": block["id"], "name": block["name"], "input": block["input"]}
    text = task.tools.run(call["name"], call["input"]).text
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": text}
    messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return send(**body, messages=messages)["content"][0]["text"]


def anthropic_sdk(task):
    import anthropic

    client = anthropic.Anthropic()
    return messages_loop(task, lambda **body: client.messages.create(model=CLAUDE, **body).to_dict())


def anthropic_stream(task):
    import anthropic

    def send(**body):
        with anthropic.Anthropic().messages.stream(model=CLAUDE, **body) as stream:
            return stream.get_final_message().to_dict()

    return messages_loop(task, send)


async def anthropic_async(task):
    import anthropic

    async with anthropic.AsyncAnthropic() as client:
        messages = [{"role": "user", "content": task.prompt}]
        reply = await client.messages.create(model=CLAUDE, max_tokens=500, messages=messages)
    return reply.content[0].text


def anthropic_bedrock(task):
    import anthropic

    client = anthropic.AnthropicBedrock(aws_region="us-east-1")
    return messages_loop(task, lambda **body: client.messages.create(model=BEDROCK_CLAUDE, **body).to_dict())


def chat_loop(task, send):
    messages = [{"role": "system", "content": task.sop}, {"role": "user", "content": task.prompt}]
    body = {"model": "gpt-4o", "tools": [{"type": "function", "function": FUNCTION}]}
    asked = send(**body, messages=messages)["tool_calls"][0]
    name, arguments = asked["function"]["name"], asked["function"]["arguments"]
    call = {"id": asked["id"], "type": "function", "function": {"name": name, "arguments": arguments}}
    text = task.tools.run(name, json.loads(arguments)).text
    messages.append({"role": "assistant", "tool_calls": [call]})
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    return send(**body, messages=messages)["content"]


def openai_sdk(task):
    import openai

    create = openai.OpenAI().chat.completions.create
    return chat_loop(task, lambda **body: create(**body).choices[0].message.to_dict())


def openai_stream(task):
    import openai

    def send(**body):
        chunks = openai.OpenAI().chat.completions.create(
            **body, stream=True, stream_options={"include_usage": True}
        )
        text, call = "", {"id": "", "function": {"name": "", "arguments": ""}}
        for chunk in chunks:
            for choice in chunk.choices:
                text += choice.delta.content or ""
                for part in choice.delta.tool_calls or ():
                    call["id"] += part.id or ""
                    call["function"]["name"] += part.function.name or ""
                    call["function"]["arguments"] += part.function.arguments or ""
        return {"content": text, "tool_calls": [call]}

    return chat_loop(task, send)


def responses_loop(task, send):
    body = {"model": "gpt-5", "instructions": task.sop, "tools": [{"type": "function", **FUNCTION}]}
    first = send(**body, input=task.prompt)
    call = first.output[0]
    text = task.tools.run(call.name, json.loads(call.arguments)).text
    result = {"type": "function_call_output", "call_id": call.call_id, "output": text}
    return send(**body, previous_response_id=first.id, input=[result]).output_text


def responses(task):
    import openai

    return responses_loop(task, openai.OpenAI().responses.create)


def responses_stream(task):
    import openai

    def send(**body):
        events = list(openai.OpenAI().responses.create(**body, stream=True))
        return events[-1].response

    return responses_loop(task, send)


def bedrock():
    import boto3

    return boto3.client("bedrock-runtime", region_name="us-east-1")


def converse_loop(task, send):
    messages = [{"role": "user", "content": [{"text": task.prompt}]}]
    tools = {"tools": [{"toolSpec": {**TOOL, "inputSchema": {"json": SCHEMA}}}]}
    body = {"modelId": BEDROCK_CLAUDE, "system": [{"text": task.sop}], "toolConfig": tools}
    asked = send(**body, messages=messages)["toolUse"]
    call = {"toolUseId": asked["toolUseId"], "name": asked["name"], "input": asked["input"]}
    text = task.tools.run(call["name"], call["input"]).text
    result = {"toolUseId": call["toolUseId"], "content": [{"text": text}]}
    messages.append({"role": "assistant", "content": [{"toolUse": call}]})
    messages.append({"role": "user", "content": [{"toolResult": result}]})
    return send(**body, messages=messages)["text"]


def converse(task):
    client = bedrock()
    return converse_loop(task, lambda **body: client.converse(**body)["output"]["message"]["content"][0])


def converse_stream(task):
    client = bedrock()

    def send(**body):
        text, arguments, call = "", "", {}
        for event in client.converse_stream(**body)["stream"]:
            call |= event.get("contentBlockStart", {}).get("start", {}).get("toolUse", {})
            delta = event.get("contentBlockDelta", {}).get("delta", {})
            text += delta.get("text", "")
            arguments += delta.get("toolUse", {}).get("input", "")
        return {"text": text, "toolUse": {**call, "input": json.loads(arguments or "{}")}}

    return converse_loop(task, send)


def invoke(task):
    client = bedrock()

    def send(**body):
        text = json.dumps({"anthropic_version": "bedrock-2023-05-31", **body})
        return json.load(client.invoke_model(modelId=BEDROCK_CLAUDE, body=text)["body"])

    return messages_loop(task, send)


def with_urllib(task):
    return chat_loop(
        task, lambda **body: json.loads(post("/v1/chat/completions", body))["choices"][0]["message"]
    )


def with_requests(task):
    """Also calls a service that is no model: with a query, a form and a multipart body."""
    import requests

    stock = requests.get(address("/stock"), params={"item": "kettle"}).json()
    requests.post(address("/audit"), data={"order": task.inputs["order_id"]}).raise_for_status()
    files = {"file": ("note.txt", f"{stock['left']} left".encode(), "text/plain")}
    requests.post(address("/upload"), data={"purpose": "audit"}, files=files).raise_for_status()

    def send(**body):
        headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        response = requests.post(address("/v1/chat/completions"), json=body, headers=headers)
        return response.json()["choices"][0]["message"]

    return chat_loop(task, send)


def gemini_loop(task, send):
    contents = [{"role": "user", "parts": [{"text": task.prompt}]}]
    body = {
        "systemInstruction": {"parts": [{"text": task.sop}]},
        "tools": [{"functionDeclarations": [FUNCTION]}],
    }
    part = send({**body, "contents": contents})[0]
    call = part["functionCall"]
    result = {"name": call["name"], "response": task.tools.call(call["name"], call["args"])}
    contents += [
        {"role": "model", "parts": [part]},
        {"role": "user", "parts": [{"functionResponse": result}]},
    ]
    return "".join(part["text"] for part in send({**body, "contents": contents}))


def gemini(task):
    def send(body):
        reply = json.loads(post("/v1beta/models/gemini-2.5-flash:generateContent", body))
        return reply["candidates"][0]["content"]["parts"]

    return gemini_loop(task, send)


def gemini_stream(task):
    def send(body):
        lines = post("/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse", body).splitlines()
        chunks = [json.loads(line.removeprefix("data: ")) for line in lines if line]
        return [chunk["candidates"][0]["content"]["parts"][0] for chunk in chunks]

    return gemini_loop(task, send)


def ollama(task, stream=False):
    def send(messages):
        tools = [{"type": "function", "function": FUNCTION}]
        body = {"model": "llama3.2", "messages": messages, "tools": tools, "stream": stream}
        return [json.loads(line)["message"] for line in post("/api/chat", body).splitlines()]

    messages = [{"role": "system", "content": task.sop}, {"role": "user", "content": task.prompt}]
    asked = send(messages)[0]
    call = asked["tool_calls"][0]["function"]
    text = task.tools.run(call["name"], call["arguments"]).text
    messages += [asked, {"role": "tool", "tool_name": call["name"], "content": text}]
    return "".join(message["content"] for message in send(messages))


def ollama_stream(task):
    return ollama(task, stream=True)


def dated(task):
    """Puts the time in its prompt, so it replays only under a mask."""
    messages = [Message("system", f"{task.sop}\nTrace t-{time.time_ns()}."), Message("user", task.prompt)]
    while (reply := task.model.complete(messages, tools=task.tools.specs)).calls:
        messages.append(reply)
        for call in reply.calls:
            messages.append(Message("tool", task.tools.run(call.name, call.arguments).text, call_id=call.id))
    return reply.text


def dated_client(task):
    """The same with a client of its own, which also sends the buyer's address."""
    messages = [{"role": "user", "content": f"Trace t-{time.time_ns()}.\n{task.prompt}"}]
    reply = json.loads(post("/v1/chat/completions", {"model": "gpt-4o", "messages": messages}))
    text = reply["choices"][0]["message"]["content"]
    assert task.inputs["email"] in text
    return text
