import anthropic

client = anthropic.Anthropic()


def agent(task):
    messages = [{"role": "user", "content": task.prompt}]
    setup = {"model": "claude-sonnet-4-6", "system": task.sop, "tools": task.tools.anthropic_specs}
    while True:
        reply = client.messages.create(**setup, max_tokens=1024, messages=messages)
        uses = [block for block in reply.content if block.type == "tool_use"]
        if not uses:
            return "".join(block.text for block in reply.content if block.type == "text")
        texts = {use.id: task.tools.run(use.name, use.input).text for use in uses}
        results = [{"type": "tool_result", "tool_use_id": key, "content": texts[key]} for key in texts]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
