"""The stages of a draft, in order. Nothing here runs the code that they yield."""

from dataclasses import dataclass
from functools import partial

from pytest_sopbench.authoring.drafting import code, prompts, shapes
from pytest_sopbench.authoring.drafting.asking import Asker
from pytest_sopbench.authoring.drafting.shapes import KIND_COLUMN, Json, Schema
from pytest_sopbench.core.clauses import clauses_of


@dataclass(frozen=True)
class Draft:
    """All that the model wrote, checked as far as reading can."""

    sop: str
    schema: Schema
    specs: list[Json]
    tools: str
    reference: str
    cases: list[Json]
    ambiguities: list[Json]

    def read(self, name: str, reply: str) -> str:
        """The code in a reply that is to replace the file of this name."""
        if name == "tools.py":
            return code.read_tools(reply, self.schema, self.specs)
        return code.read_reference(reply, self.schema, self.specs, clause_ids(self.sop))


def clause_ids(sop: str) -> list[str]:
    """These are sent to the model, so they stay those that recorded drafts hold."""
    return [clause.former_id for clause in clauses_of(sop) if clause.former_id is not None]


def drafted(asker: Asker, count: int) -> Draft:
    """``count`` is the number of cases to ask for, of each kind."""
    clauses = clause_ids(asker.sop)
    schema = asker.ask("schema", prompts.schema(), shapes.read_schema)
    specs = asker.ask("tool-specs", prompts.tool_specs(schema), shapes.read_tool_specs)
    tools = asker.ask(
        "tools", prompts.tools(schema, specs), partial(code.read_tools, schema=schema, specs=specs)
    )
    reference = asker.ask(
        "reference",
        prompts.reference(schema, tools, clauses),
        partial(code.read_reference, schema=schema, specs=specs, clauses=clauses),
    )
    cases: list[Json] = []
    for kind in prompts.CASE_KINDS:
        read = partial(shapes.read_cases, schema=schema, count=count, earlier=cases)
        written = asker.ask(f"{kind}-cases", prompts.cases(kind, count, schema, cases), read)
        cases += [case | {KIND_COLUMN: kind} for case in written]
    ambiguities = asker.ask(
        "ambiguities",
        prompts.ambiguities(reference, clauses),
        partial(shapes.read_ambiguities, clauses=clauses),
    )
    return Draft(asker.sop, schema, specs, tools, reference, cases, ambiguities)
