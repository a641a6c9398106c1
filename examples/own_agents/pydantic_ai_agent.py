from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel

model = AnthropicModel("claude-sonnet-4-6")


async def agent(task):
    clerk = Agent(model, instructions=task.sop, tools=task.tools.functions)
    return (await clerk.run(task.prompt)).output
