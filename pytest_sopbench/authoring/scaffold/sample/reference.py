"""The procedure as code. It needs no model, checks the labels, and shows which steps the cases reach."""

from pytest_sopbench import Task


def agent(task: Task) -> dict[str, str]:
    task.clause(1)
    claim = task.tools.call("get_claim", {"claim_id": task.inputs["claim_id"]})
    if not claim["has_receipt"] and claim["amount"] > 25:
        task.clause(2)
        return {"decision": "reject"}
    task.clause(3)
    limit = task.tools.call("get_limit", {"category": claim["category"]})["limit"]
    if claim["amount"] > limit:
        task.clause(4)
        return {"decision": "escalate"}
    task.clause(5)
    return {"decision": "approve"}
