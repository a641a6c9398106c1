import json
import os
import urllib.request


def agent(task):
    body = {"model": "scripted", "messages": [{"role": "user", "content": f"{task.sop}\n{task.prompt}"}]}
    headers = {"content-type": "application/json", "authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]["content"]
