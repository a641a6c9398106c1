"""The ``sopbench`` command. Each module of ``commands`` is one subcommand."""

import argparse
import ast
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from pytest_sopbench.cli import commands
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.reports.text import printable


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = _parser(argv)
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print(f"sopbench {version('pytest-sopbench')}")
        return 0
    if args.run_command is None:
        parser.print_help()
        return 2
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(args.run_command(args))
    except BrokenPipeError:
        # The reader, such as head, has had enough; Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (SopError, OSError) as error:
        print(f"sopbench: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sopbench", description="Work with SOP suites, recordings and reports."
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.set_defaults(run_command=None)
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for path in sorted(Path(commands.__file__).parent.glob("[a-z]*.py")):
        # Only the command that is named is imported, so that the help and the others start quickly.
        description = ast.get_docstring(ast.parse(path.read_bytes())) or ""
        summary = description.partition("\n")[0].replace("%", "%%")
        name = path.stem.replace("_", "-")
        subparser = subparsers.add_parser(name, help=summary, description=description)
        if name in argv:
            module = import_module(f"{commands.__name__}.{path.stem}")
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run)
    return parser
