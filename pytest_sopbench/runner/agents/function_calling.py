"""The agent that uses a provider's own tool calling."""

from pytest_sopbench.core.errors import own_code
from pytest_sopbench.core.messages import Message
from pytest_sopbench.core.task import Task
from pytest_sopbench.runner.agents.turns import question, whole_reply


@own_code()
def function_calling(task: Task) -> str:
    messages = [Message("system", task.sop), *task.examples, question(task)]
    specs = task.tools.specs
    while True:
        reply = whole_reply(task, messages, specs)
        messages.append(reply)
        for request in reply.calls:
            call = task.tools.run(request.name, request.arguments)
            messages.append(Message("tool", call.text, call_id=request.id, is_error=call.error))
        if reply.calls or reply.stop == "paused":
            continue
        answer = task.reply(reply.text)
        if answer is None:
            return reply.text
        messages.append(Message("user", answer))
