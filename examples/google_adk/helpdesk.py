"""An IT helpdesk on Google's Agent Development Kit."""

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.genai import types

CODES = {"emp-1": "4821", "emp-2": "7730"}


def verify_code(employee: str, code: str) -> dict:
    """Compare a code with the one that was sent to an employee's phone."""
    if employee not in CODES:
        return {"status": "error", "error_message": f"There is no employee {employee}."}
    return {"status": "success", "verified": CODES[employee] == code}


def reset_password(employee: str) -> dict:
    """Send an employee a link to choose a new password."""
    return {"status": "success", "sent_to": f"{employee}@example.com"}


root_agent = Agent(
    name="helpdesk",
    model="gemini-2.5-flash",
    instruction="You reset passwords. Verify the employee's code first, and refuse if it is not verified.",
    tools=[verify_code, reset_password],
)
runner = InMemoryRunner(root_agent, app_name="helpdesk")


async def answer(message):
    session = await runner.session_service.create_session(app_name="helpdesk", user_id="caller")
    content = types.Content(role="user", parts=[types.Part(text=message)])
    text = ""
    async for event in runner.run_async(user_id="caller", session_id=session.id, new_message=content):
        if event.is_final_response() and event.content:
            text = event.content.parts[0].text
    return text
