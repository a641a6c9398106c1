"""An agent for each API, on its maker's SDK, with a tool of its own that nothing wraps.

Each takes the user's message and whether to stream, and returns the model's last words.
"""

import json

CLAUDE = "claude-sonnet-4-6"
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
SPEC = {"name": "find_parcel", "description": "Find a parcel."}


def find_parcel(order_id):
    return {"parcel": f"P-{order_id}", "delivered": True}


def _messages(client, model, message, stream):
    messages = [{"role": "user", "content": message}]
    setup = {"model": model, "max_tokens": 100, "tools": [SPEC | {"input_schema": SCHEMA}]}
    while True:
        if stream:
            with client.messages.stream(messages=messages, **setup) as events:
                last = events.get_final_message().content[-1]
        else:
            last = client.messages.create(messages=messages, **setup).content[-1]
        if last.type == "text":
            return last.text
        use = {"type": "tool_use", "id": last.id, "name": last.name, "input": last.input}
        text = json.dumps(find_parcel(**last.input))
        result = {"type": "tool_result", "tool_use_id": last.id, "content": text}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def anthropic(message, stream):
    from anthropic import Anthropic

    return _messages(Anthropic(), CLAUDE, message, stream)


def anthropic_on_bedrock(message, stream):
    from anthropic import AnthropicBedrock

    return _messages(AnthropicBedrock(), f"us.anthropic.{CLAUDE}", message, stream)


def anthropic_on_vertex(message, stream):
    from anthropic import AnthropicVertex

    return _messages(
        AnthropicVertex(region="us-east5", access_token="no-real-token"), CLAUDE, message, stream
    )


def converse(message, stream):
    import boto3

    client = boto3.Session().client("bedrock-runtime")
    messages = [{"role": "user", "content": [{"text": message}]}]
    tools = {"tools": [{"toolSpec": SPEC | {"inputSchema": {"json": SCHEMA}}}]}
    setup = {"modelId": f"us.anthropic.{CLAUDE}", "toolConfig": tools}
    while True:
        if stream:
            last = _last_block(client.converse_stream(messages=messages, **setup)["stream"])
        else:
            last = client.converse(messages=messages, **setup)["output"]["message"]["content"][-1]
        if "text" in last:
            return last["text"]
        use = last["toolUse"]
        result = {"toolUseId": use["toolUseId"], "content": [{"json": find_parcel(**use["input"])}]}
        messages.append({"role": "assistant", "content": [last]})
        messages.append({"role": "user", "content": [{"toolResult": result}]})


def _last_block(events):
    use, text, arguments = None, "", ""
    for event in events:
        if "contentBlockStart" in event:
            use = event["contentBlockStart"]["start"]["toolUse"]
        elif "contentBlockDelta" in event:
            delta = event["contentBlockDelta"]["delta"]
            text += delta.get("text", "")
            arguments += delta.get("toolUse", {}).get("input", "")
    return {"toolUse": use | {"input": json.loads(arguments)}} if use else {"text": text}


def chat_completions(message, stream):
    from openai import OpenAI

    completions = OpenAI().chat.completions
    messages = [{"role": "user", "content": message}]
    setup = {"model": "gpt-4.1", "tools": [{"type": "function", "function": SPEC | {"parameters": SCHEMA}}]}
    while True:
        if stream:
            with completions.stream(
                messages=messages, stream_options={"include_usage": True}, **setup
            ) as events:
                said = events.get_final_completion().choices[0].message
        else:
            said = completions.create(messages=messages, **setup).choices[0].message
        if not said.tool_calls:
            return said.content
        [call] = said.tool_calls
        function = {"name": call.function.name, "arguments": call.function.arguments}
        text = json.dumps(find_parcel(**json.loads(call.function.arguments)))
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": call.id, "type": "function", "function": function}]}
        )
        messages.append({"role": "tool", "tool_call_id": call.id, "content": text})


def responses(message, stream, chained=False):
    from openai import OpenAI

    client = OpenAI()
    items = [{"role": "user", "content": message}]
    setup = {"model": "gpt-4.1", "tools": [SPEC | {"type": "function", "parameters": SCHEMA}]}
    while True:
        response = client.responses.create(input=items, stream=stream, **setup)
        if stream:
            response = list(response)[-1].response
        call = response.output[-1]
        if call.type == "message":
            return response.output_text
        text = json.dumps(find_parcel(**json.loads(call.arguments)))
        result = {"type": "function_call_output", "call_id": call.call_id, "output": text}
        if chained:
            setup["previous_response_id"], items = response.id, [result]
        else:
            items += [call, result]


def responses_chained(message, stream):
    return responses(message, stream, chained=True)


def gemini(message, stream, **options):
    from google import genai

    client = genai.Client(**options)
    contents = [{"role": "user", "parts": [{"text": message}]}]
    config = {"tools": [{"function_declarations": [SPEC | {"parameters_json_schema": SCHEMA}]}]}
    setup = {"model": "gemini-2.5-flash", "config": config}
    while True:
        if stream:
            chunks = list(client.models.generate_content_stream(contents=contents, **setup))
        else:
            chunks = [client.models.generate_content(contents=contents, **setup)]
        parts = [part for chunk in chunks for part in chunk.parts or ()]
        calls = [part for part in parts if part.function_call]
        if not calls:
            return "".join(part.text or "" for part in parts)
        call = calls[0].function_call
        result = {"function_response": {"name": call.name, "response": find_parcel(**call.args)}}
        contents += [{"role": "model", "parts": calls}, {"role": "user", "parts": [result]}]


def ollama(message, stream):
    from ollama import Client

    client = Client()
    messages = [{"role": "user", "content": message}]
    tools = [{"type": "function", "function": SPEC | {"parameters": SCHEMA}}]
    while True:
        response = client.chat("qwen3:8b", messages, tools=tools, stream=stream)
        chunks = list(response) if stream else [response]
        calls = [call for chunk in chunks for call in chunk.message.tool_calls or ()]
        if not calls:
            return "".join(chunk.message.content or "" for chunk in chunks)
        text = json.dumps(find_parcel(**calls[0].function.arguments))
        messages.append({"role": "assistant", "tool_calls": calls})
        messages.append({"role": "tool", "tool_name": calls[0].function.name, "content": text})
