"""An airline's upgrade desk: a FastAPI service on OpenAI's Chat Completions."""

import json

from fastapi import FastAPI
from openai import OpenAI
from pydantic import BaseModel

MILES = {"BK-1": 30_000, "BK-2": 4_000}
PRICE_IN_MILES = 25_000
PROMPT = "You upgrade seats. Check the booking's miles first, and upgrade only if they are enough."


def check_miles(booking):
    """Say whether the traveller has enough miles for an upgrade."""
    if booking not in MILES:
        return {"error": f"There is no booking {booking}."}
    return {"enough": MILES[booking] >= PRICE_IN_MILES}


def upgrade_seat(booking):
    """Move a booking to business class."""
    return {"booking": booking, "cabin": "business"}


TOOLS = {"check_miles": check_miles, "upgrade_seat": upgrade_seat}
PARAMETERS = {"type": "object", "properties": {"booking": {"type": "string"}}, "required": ["booking"]}
SPECS = [
    {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": PARAMETERS}}
    for name, tool in TOOLS.items()
]

app = FastAPI()
client = OpenAI()


class Question(BaseModel):
    message: str


@app.post("/chat")
def chat(question: Question):
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": question.message}]
    cabin = "economy"
    while True:
        completion = client.chat.completions.create(model="gpt-4.1", messages=messages, tools=SPECS)
        reply = completion.choices[0].message
        if not reply.tool_calls:
            return {"reply": reply.content, "cabin": cabin}
        messages.append(reply)
        for call in reply.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            cabin = result.get("cabin", cabin)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
