"""Agents for another process. They use the standard library alone, since an SDK takes seconds to import."""

import shlex
import sys

import psutil
from support.loopback import Reply
from support.project import careful, order_of

PYTHON = f"{shlex.quote(sys.executable)} -S"

DESK = """\
import http.client, json, os, sys
from urllib.parse import urlsplit

TOOLS = [{"name": "find_order", "description": "Look up an order.", "input_schema": {"type": "object"}}]


def post(url, body):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    headers = {"content-type": "application/json", "x-api-key": os.environ["ANTHROPIC_API_KEY"]}
    connection.request("POST", parts.path, json.dumps(body), headers | {"anthropic-version": "2023-06-01"})
    response = connection.getresponse()
    return response.status, json.load(response)


def ask(messages, base=None):
    body = {"model": "claude-sonnet-4-6", "max_tokens": 99, "tools": TOOLS, "messages": messages}
    status, reply = post((base or os.environ["ANTHROPIC_BASE_URL"]) + "/v1/messages", body)
    if status != 200:
        raise RuntimeError(f"{status} {reply}")
    return reply["content"]


def solve(prompt, base=None):
    messages = [{"role": "user", "content": prompt}]
    while (content := ask(messages, base))[-1]["type"] == "tool_use":
        use = content[-1]
        amount = 50 if int(use["input"]["order_id"][1:]) % 2 else 500
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": json.dumps({"amount": amount})}
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
    return content[-1]["text"]
"""

PROGRAM = """\
from desk import *

print(solve(json.load(sys.stdin)["prompt"]))
"""

SERVICE = """\
import threading, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from desk import *


def handle(prompt):
    return solve(prompt)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            status, text = 200, handle(self.rfile.read(int(self.headers["content-length"])).decode())
        except Exception as error:
            print("the handler failed:", repr(error), file=sys.stderr)
            status, text = 500, ""
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""

GLUE = """\
import httpx2

client = httpx2.Client(verify=False, timeout=20)


def agent(task):
    return client.post(task.service, content=task.prompt).raise_for_status().text
"""

RULE = """
agent_tools = ["find_order"]

[[rules]]
call = "find_order"
required = true
critical = true
"""


def looks_it_up(request):
    """The careful script, for an agent that brings ``find_order``."""
    if request.results:
        return careful(request)
    return Reply(calls=[(request.tools[0], {"order_id": order_of(request)})])


def started(project):
    return [int(pid) for pid in (project.path / "pids").read_text().split()]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
