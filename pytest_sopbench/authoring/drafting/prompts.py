"""What the model is asked. These words are in the recordings, so a change makes a rerun pay again."""

from collections.abc import Sequence

from pytest_sopbench.authoring.drafting.code import IMPORTS
from pytest_sopbench.authoring.drafting.shapes import TYPES, Json, Schema
from pytest_sopbench.core.json_data import compact_json

CASE_KINDS = {
    "ordinary": "They are routine, and between them have every usual answer, about equally often.",
    "edge": "They sit exactly on a threshold or just past it, or meet an exception, or two rules at once.",
    "failing": "Each breaks one condition, or lacks one fact, so that the request is refused or passed on.",
}

_TYPES = f"A type is one of {', '.join(TYPES)}. Names are in lower_snake_case."
_CODE = (
    f"Import only pytest_sopbench and these: {', '.join(IMPORTS)}. Use no file, clock or randomness. "
    "Reply with the whole file in one ```python block."
)


def system(sop: str) -> str:
    return (
        "You are drafting a test suite for an agent that follows the procedure below. Keep to what it says. "
        "Where it is unclear, choose the plainest reading. Invent all people and data.\n\n"
        f"<procedure>\n{sop.strip()}\n</procedure>"
    )


def schema() -> str:
    return (
        "Stage: schema. List the columns of one test case, each with a role. id: the one text column that "
        "names the case, which the agent is told. input: what else the agent is told. data: facts that it "
        "must look up with tools. output: what it must answer; a decision or a figure, never prose. "
        f"No other column may give an output away. {_TYPES} A text column may list its values.\n"
        'Reply with JSON: {"columns": '
        '[{"name": "", "type": "", "role": "", "description": "", "values": []}]}'
    )


def tool_specs(columns: Schema) -> str:
    return (
        "Stage: tool-specs. Specify the tools with which the agent looks up the data columns. A tool gives "
        f"facts and never decides for the agent. {_TYPES}\n{_known(columns)}\n"
        'Reply with JSON: {"tools": [{"name": "", "description": "", '
        '"parameters": [{"name": "", "type": "", "description": ""}]}]}'
    )


def tools(columns: Schema, specs: Sequence[Json]) -> str:
    return (
        f"Stage: tools. Write tools.py, with a mock of each tool.\n{_known(columns, specs)}\n"
        "Begin with: from pytest_sopbench import Context, ToolError, tool\n"
        "Each tool is a function under @tool, with a docstring and annotations, that takes ctx: Context and "
        'then its parameters. ctx.data["column"] is a JSON value of the case, or None if it is unknown; a '
        "date is text such as 2025-01-31. Outputs are not there. Return a dict. Raise ToolError if an "
        f"argument names a record other than the case's. {_CODE}"
    )


def reference(columns: Schema, tools_code: str, clauses: Sequence[str]) -> str:
    return (
        f"Stage: reference. Write reference.py: the procedure as def agent(task).\n{_known(columns)}\n"
        f"{_file('tools.py', tools_code)}\n"
        'task.inputs["column"] has the id and the inputs, any of which but the id may be None. '
        'task.tools.call("name", {"parameter": value}) returns a result, or {"error": text}. Call '
        f'task.clause("ID") for each clause that applies, with these ids: {compact_json(clauses)}. '
        f"Return a dict of all the outputs. {_CODE}"
    )


def cases(kind: str, count: int, columns: Schema, earlier: Sequence[Json]) -> str:
    """The reference code is withheld, so that it and the labels check each other."""
    taken = compact_json([case[columns.id] for case in earlier])
    return (
        f"Stage: {kind}-cases. Write {count} {kind} cases, no two alike. {CASE_KINDS[kind]}\n"
        f"{_known(columns)}\nGive every column, with null for an unknown fact, and work out the outputs from "
        f"the procedure. An id must not hint at the answer, or be one of {taken}.\n"
        'Reply with JSON: {"cases": [{"column": "value"}]}'
    )


def ambiguities(reference_code: str, clauses: Sequence[str]) -> str:
    return (
        "Stage: ambiguities. List each place where the procedure is unclear, silent or at odds with itself, "
        f"as a question for its owner, with what this code assumes.\n"
        f"{_file('reference.py', reference_code)}\n"
        f'A clause is "" or one of {compact_json(clauses)}.\n'
        'Reply with JSON: {"ambiguities": [{"clause": "", "question": "", "assumed": ""}]}'
    )


def mending(name: str, columns: Schema, tools_code: str, reference_code: str, faults: str) -> str:
    return (
        f"Stage: mend. These files were run on the cases.\n{_known(columns)}\n"
        f"{_file('tools.py', tools_code)}\n{_file('reference.py', reference_code)}\n"
        f"This went wrong:\n{faults}\nCorrect {name}. {_CODE}"
    )


def repair(faults: str) -> str:
    return f"That reply cannot be used:\n{faults}\nSend all of it again, corrected."


def _known(columns: Schema, specs: Sequence[Json] = ()) -> str:
    return f"Columns: {compact_json(columns.columns)}" + (f"\nTools: {compact_json(specs)}" if specs else "")


def _file(name: str, code: str) -> str:
    return f"{name}:\n```python\n{code}```"
