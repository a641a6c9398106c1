"""The action's last step: keeps one comment on the pull request up to date. It warns, and never fails."""

import json
import os
from collections.abc import Iterator
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

PAGE = 100


def api(method: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    request = Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['SOP_ACTION_TOKEN'].strip()}")
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def pull_request() -> int | None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))
    return int(event["pull_request"]["number"]) if event.get("pull_request") else None


def own_login() -> str | None:
    """``None`` for a workflow's or an app's token, which belongs to no user."""
    try:
        return str(api("GET", "/user")["login"])
    except HTTPError as error:
        if error.code != 403:
            raise
        return None


def comments(path: str) -> Iterator[Any]:
    for page in count(1):
        found = api("GET", f"{path}?per_page={PAGE}&page={page}")
        yield from found
        if len(found) < PAGE:
            return


def keep_comment(number: int, marker: str, text: str) -> None:
    issues, login = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues", own_login()
    body = {"body": f"{marker}\n{text}"}
    for comment in comments(f"{issues}/{number}/comments"):
        # Anyone can paste the marker into a comment of their own.
        author = comment.get("user") or {}
        is_own = author.get("login") == login if login else author.get("type") == "Bot"
        if is_own and (comment.get("body") or "").startswith(marker):
            api("PATCH", f"{issues}/comments/{int(comment['id'])}", body)
            return
    api("POST", f"{issues}/{number}/comments", body)


def main() -> None:
    try:
        if (number := pull_request()) is None:
            print("This run has no pull request to comment on.")
            return
        text = Path(os.environ["SOP_ACTION_REPORTS"], "summary.md").read_text(encoding="utf-8")
        keep_comment(number, f"<!-- pytest-sopbench: {os.environ['SOP_ACTION_NAME']} -->", text)
    except (OSError, ValueError, HTTPException) as error:
        # Not the error's text, which may quote the token.
        cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else type(error).__name__
        print(
            f"::warning title=pytest-sopbench::The comment was not written ({cause}). The token needs "
            "pull-requests: write, which a pull request from a fork does not get."
        )


if __name__ == "__main__":
    main()
