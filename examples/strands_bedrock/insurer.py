"""An insurer's claims handler on Strands Agents and Amazon Bedrock."""

from strands import Agent, tool
from strands.models import BedrockModel

PREMIUM_IS_PAID = {"CLM-1": True, "CLM-2": False}
PROMPT = "You settle claims. Check the cover first, and pay a claim only if it is covered."


@tool
def check_cover(claim_id: str) -> dict:
    """Say whether the policy behind a claim was in force."""
    return {"covered": PREMIUM_IS_PAID[claim_id]}


@tool
def pay_claim(claim_id: str) -> str:
    """Pay a claim."""
    return f"{claim_id} is paid."


model = BedrockModel(model_id="us.anthropic.claude-sonnet-4-6")


def answer(message):
    handler = Agent(model=model, system_prompt=PROMPT, tools=[check_cover, pay_claim], callback_handler=None)
    return str(handler(message))
