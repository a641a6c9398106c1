from pytest_sopbench import Task


def agent(task: Task) -> str:
    task.clause(1)
    order_id = task.inputs["question"].split()[-1].rstrip("?")
    status = task.tools.call("get_order", {"order_id": order_id})["status"]
    task.clause(2 if status == "damaged" else 3)
    return "refund" if status == "damaged" else status
