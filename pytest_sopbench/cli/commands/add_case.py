"""Make a regression case of a logged conversation.

The user's turns become its script, and the logged results answer its tools. No other case changes.
"""

import argparse

from pytest_sopbench.authoring.adding import add_case
from pytest_sopbench.cli.arguments import parsed_by
from pytest_sopbench.cli.logs import Logs, add_log_arguments
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)
    parser.add_argument("id", metavar="ID", help="the conversation, as sopbench audit names it")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=parsed_by(_cell),
        metavar="COLUMN=VALUE",
        help="a cell of the new case",
    )
    parser.add_argument("--no-results", action="store_true", help="leave every call to the suite's own tools")


def run(args: argparse.Namespace) -> int:
    logs = Logs(args)
    conversation = logs.find(args.id)
    added = add_case(logs.suite_path, conversation, dict(args.set), logs.redactor, not args.no_results)
    lines = [f"Added the case {added.id}.", *(f"  wrote {path}" for path in added.files)]
    lines += ["Still to do:", *(f"  {task}" for task in added.to_do)]
    lines.append("  Read the case before you commit it: it holds a real user's words.")
    for line in lines:
        print(printable(line))
    return 0


def _cell(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} has no value. Write COLUMN=VALUE.")
    return column.strip(), value
