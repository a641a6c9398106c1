"""An agent with an ``anthropic`` client of its own, made once."""

import anthropic
import desk

CLIENT = anthropic.Anthropic()
SPECS = desk.specs("input_schema")


def decide(inputs, call_tool):
    messages = [{"role": "user", "content": desk.question(inputs["order_id"], inputs["message"])}]
    while True:
        reply = CLIENT.messages.create(
            model="scripted", max_tokens=1024, system=desk.PROCEDURE, tools=SPECS, messages=messages
        )
        if reply.stop_reason != "tool_use":
            return reply.content[0].text
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": call_tool(block.name, block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        messages.append({"role": "user", "content": results})


def agent(task):
    return decide(task.inputs, task.tools.call)
