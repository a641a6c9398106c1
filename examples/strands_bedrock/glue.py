import insurer


def agent(task):
    return insurer.answer(task.inputs["message"])
