from pytest_sopbench import Task


def agent(task: Task) -> dict[str, str]:
    task.clause(1)
    if task.tools.call("get_order", task.inputs)["days_since_delivery"] > 30:
        task.clause(2)
        return {"decision": "refuse"}
    task.clause(3)
    task.tools.call("send_label", task.inputs)
    return {"decision": "accept"}
