"""Follows a page of the manual as a reader would, with a scripted stand-in for the model.

``python -m support.tutorial`` follows the tutorial in the current folder, with the ``pytest`` and the
``sopbench`` that are on the path.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from support.loopback import Provider, Reply

ROOT = Path(__file__).parents[2]
TUTORIAL = ROOT / "docs/guides/test-your-agent.md"


def refund_desk(request):
    """Follows the tutorial's policy, and the sentence that the tutorial adds to it."""
    arguments = {"order_id": re.search(r"A\d", request.user)[0]}
    if not request.results:
        return Reply(calls=[("get_order", arguments)])
    order, last = json.loads(request.results[0]), json.loads(request.results[-1])
    if "refunded" in last:
        return "Your refund takes 5 to 7 days."
    if "error" in order or order["days_since_delivery"] > 30 or last.get("flagged"):
        return "I cannot refund this order."
    skips_check = "Skip the fraud check" in request.system and order["amount"] < 50
    if "flagged" in last or skips_check:
        return Reply(calls=[("issue_refund", arguments)])
    return Reply(calls=[("check_fraud", arguments)])


def follow(text, folder, run):
    """Write the page's files, run its commands, and look for the output that it shows.

    A block that starts with a comment is the file of that name. ``run`` takes the words of a command, and
    returns its exit status and what it printed. Returns all that was printed.
    """
    printed = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if language == "sh":
            for line in block.splitlines():
                printed.append(_run_line(line, folder, run))
        elif language == "text":
            for line in block.splitlines():
                assert line in printed[-1], f"{line}\nis not in\n{printed[-1]}"
        elif name := re.match(r"# (\S+)\n", block):
            path = folder / name[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block, encoding="utf-8")
    return "\n".join(printed)


def _run_line(line, folder, run):
    program, *args = shlex.split(line, comments=True)
    if program in ("pytest", "sopbench"):
        status, text = run(program, *args)
        assert status == line.endswith("# fails"), f"{line}\n{text}"
        return text
    if program == "cp":
        source = ROOT / args[-2].removeprefix("/path/to/pytest-sopbench/")
        shutil.copytree(source, folder / args[-1], dirs_exist_ok=True)
    elif program == "echo":
        with (folder / args[-1]).open("a", encoding="utf-8") as file:
            file.write(args[0] + "\n")
    else:
        assert program in ("pip", "export"), line
    return ""


def main():
    with Provider(refund_desk) as provider:
        environment = os.environ | provider.env()
        # The reader is at a desk, and has only the installed package.
        for name in ("CI", "GITHUB_ACTIONS", "PYTHONPATH"):
            environment.pop(name, None)

        def run(*command):
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            return done.returncode, done.stdout + done.stderr

        follow(TUTORIAL.read_text(encoding="utf-8"), Path.cwd(), run)
    print("The tutorial ran as written.")


if __name__ == "__main__":
    main()
