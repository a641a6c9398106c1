import helpdesk


async def agent(task):
    return await helpdesk.answer(task.inputs["message"])
