"""The action's first step: runs pytest, publishes its reports, and exits as pytest did."""

import os
import re
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

USAGE_ERROR = 4
REPORTS = {"json": "report.json", "markdown": "report.md", "html": "report.html"}


class BadInput(Exception):
    """An input from which no command can be made."""


def given(name: str) -> str:
    return os.environ.get(f"SOP_ACTION_{name.upper().replace('-', '_')}", "").strip()


def words(name: str) -> list[str]:
    try:
        return shlex.split(given(name).replace("\\\n", " "))
    except ValueError as error:
        raise BadInput(f"The input {name} cannot be split into words: {error}. Check its quotes.") from None


def suite_argument(suite: str) -> str:
    if re.fullmatch(r"\w[\w-]*", suite) and not os.path.exists(suite):
        return f"--sop-suite={suite}"
    # pytest would read these as an option, and as a file of arguments.
    return f"./{suite}" if suite.startswith(("-", "@")) else suite


def pytest_arguments(folder: Path) -> list[str]:
    extra = words("args")
    for flag in {word.partition("=")[0] for word in extra} & {f"--sop-{kind}" for kind in REPORTS}:
        raise BadInput(f"The action sets {flag} itself. Take it out of args, and read the output reports.")
    lists, singles = ("model", "agent", "min-tsr", "min-ecr"), ("baseline", "max-lost", "record", "shard")
    return [
        *(f"--sop-{name}={word}" for name in lists for word in words(name)),
        *(f"--sop-{name}={given(name)}" for name in singles if given(name)),
        *(f"--sop-{kind}={folder / file}" for kind, file in REPORTS.items()),
        *map(suite_argument, filter(None, words("suites"))),
        *extra,
    ]


def run_module(*arguments: str) -> int:
    # -P leaves the working directory off the import path, as the pytest command does.
    status = subprocess.run([sys.executable, "-P", "-m", *arguments], check=False).returncode
    return status if status >= 0 else 128 - status


def run_pytest(arguments: list[str]) -> int:
    """What a model said may be in pytest's output, where the runner must not read it as a command."""
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    try:
        return run_module("pytest", *arguments)
    finally:
        print(f"\n::{resume}::", flush=True)


def summary(status: int, report: Path) -> str:
    """The report knows only of SOP cases, so it may say Passed of a run that another test failed."""
    ending = f"pytest exited with status {status}"
    if not report.exists():
        return f"## {'❌' if status else '⚠️'} SOP results: no report\n\n{ending}. See the job's log.\n"
    return (f"❌ **The step failed: {ending}.**\n\n" if status else "") + report.read_text(encoding="utf-8")


def artifact_name() -> str:
    name = "-".join(filter(None, (given("name") or "sop-reports", given("shard").replace("/", "-of-"))))
    return re.sub(r"[^\w.]+", "-", name)[:200]


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def main() -> int:
    # A new folder, so that no report of an earlier step can pass for this one's.
    folder = Path(tempfile.mkdtemp(prefix="sop-reports-", dir=os.environ["RUNNER_TEMP"]))
    append("GITHUB_OUTPUT", f"reports={folder}\nname={artifact_name()}\n")
    try:
        status = run_pytest(pytest_arguments(folder))
        text = summary(status, folder / REPORTS["markdown"])
    except BadInput as error:
        print(f"::error title=pytest-sopbench::{error}", flush=True)
        status, text = USAGE_ERROR, f"## ❌ SOP results: no report\n\n{error}\n"
    (folder / "summary.md").write_text(text, encoding="utf-8")
    append("GITHUB_STEP_SUMMARY", text)
    append("GITHUB_OUTPUT", f"exit-code={status}\n")
    if (report := folder / REPORTS["json"]).exists():
        run_module("pytest_sopbench.cli", "report", str(report), "--annotations")
    return status


if __name__ == "__main__":
    sys.exit(main())
