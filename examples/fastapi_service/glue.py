import httpx2


def agent(task):
    response = httpx2.post(f"{task.service}/chat", json=task.inputs, timeout=120)
    return response.raise_for_status().json()
