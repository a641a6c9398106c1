"""The job in Inspect AI, with its cache. No display, sample log or control server slows it down."""

import functools

import desk
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample, csv_dataset
from inspect_ai.model import CachePolicy, ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import pattern
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolDef


def sample(row):
    question = desk.question(row["order_id"], row["message"])
    messages = [ChatMessageSystem(content=desk.PROCEDURE), ChatMessageUser(content=question)]
    return Sample(messages, id=row["case"], target=row["decision"])


def as_tool(function):
    @functools.wraps(function)
    async def run(**arguments):
        return function(**arguments)

    return ToolDef(run)


task = Task(
    csv_dataset("cases.csv", sample),
    solver=[use_tools([as_tool(each) for each in desk.TOOLS]), generate(cache=CachePolicy(expiry=None))],
    scorer=pattern("<decision>(.*)</decision>"),
)
(log,) = eval(
    task,
    model="openai/scripted",
    model_args={"responses_api": False},
    display="none",
    log_samples=False,
    log_realtime=False,
    ctl_server=False,
)
if log.status != "success":
    raise SystemExit(log.error)
print(round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples), "passed")
