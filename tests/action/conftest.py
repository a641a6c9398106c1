import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

ROOT = Path(__file__).parents[2]


class GitHub(BaseHTTPRequestHandler):
    """The comments of pull request 7 in acme/shop."""

    def answer(self):
        state, url = self.server.state, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        status, reply = 404, {}
        if self.headers["Authorization"] != "Bearer dummy-token":
            status = 401
        elif url.path == "/user":
            status, reply = (200, state.user) if state.user["type"] == "User" else (403, {})
        elif self.command != "GET" and state.read_only:
            status = 403
        elif (self.command, url.path) == ("GET", "/repos/acme/shop/issues/7/comments"):
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            listed = [{"id": at, **each} for at, each in enumerate(state.comments)]
            status, reply = 200, listed[(page - 1) * size : page * size]
        elif (self.command, url.path) == ("POST", "/repos/acme/shop/issues/7/comments"):
            status = 201
            state.comments.append({"user": state.user, **body})
        elif self.command == "PATCH" and url.path.startswith("/repos/acme/shop/issues/comments/"):
            status = 200
            state.comments[int(url.path.rpartition("/")[2])].update(body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *args):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.state = SimpleNamespace(
            url=f"http://127.0.0.1:{server.server_port}",
            user={"login": "github-actions[bot]", "type": "Bot"},
            comments=[],
            read_only=False,
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.state
        server.shutdown()


class Job:
    """Runs the shell steps of action.yml as a runner would."""

    def __init__(self, workspace, temporary, github):
        self.action = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
        self.workspace, self.temporary, self.github = workspace, temporary, github
        self.event = {"pull_request": {"number": 7}}

    def pytest(self, **inputs):
        return self._step(0, inputs, {})

    def comment(self, outputs, **inputs):
        return self._step(2, inputs, outputs)

    def _step(self, number, inputs, outputs):
        given = {name: each.get("default", "") for name, each in self.action["inputs"].items()}
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        assert inputs.keys() <= given.keys()
        given |= {"python": sys.executable, "token": "dummy-token", **inputs}
        values = {f"inputs.{name}": value for name, value in given.items()}
        values |= {f"steps.pytest.outputs.{name}": value for name, value in outputs.items()}

        def expanded(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values[found[1]], text)

        files = {name: self.temporary / name for name in ("OUTPUT", "STEP_SUMMARY", "EVENT_PATH")}
        for name, path in files.items():
            path.write_text(json.dumps(self.event) if name == "EVENT_PATH" else "")
        step = self.action["runs"]["steps"][number]
        env = {
            **os.environ,
            **{f"GITHUB_{name}": str(path) for name, path in files.items()},
            **{name: expanded(value) for name, value in step["env"].items()},
            "CI": "true",
            "RUNNER_TEMP": str(self.temporary),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.github.url,
            "GITHUB_REPOSITORY": "acme/shop",
            "no_proxy": "127.0.0.1",
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", expanded(step["run"])],
            cwd=self.workspace / expanded(step["working-directory"]),
            env=env,
            capture_output=True,
            encoding="utf-8",
        )
        done.outputs = dict(line.split("=", 1) for line in files["OUTPUT"].read_text().splitlines())
        done.summary = files["STEP_SUMMARY"].read_text(encoding="utf-8")
        obeyed = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", done.stdout)
        done.commands = [line for line in obeyed.splitlines() if line.lstrip().startswith("::")]
        return done


@pytest.fixture
def job(project, tmp_path_factory, github):
    return Job(project.path, tmp_path_factory.mktemp("runner temp"), github)
